import { useQueries, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { type Api, api, data, ofSlide } from "../../api/client";
import type { Editor } from "../../drawing/Editor";
import { type Point, distance, isLine, pathsOf } from "../../drawing/geometry";
import { type Shape, isCompleteArea, labelOf, withLabel } from "../../drawing/shape";
import { useSignal } from "../../shell/hooks";
import type { Binding } from "../../shell/Keys";
import { Overlay } from "../../viewer/Overlay";
import { zoomFor } from "../../viewer/units";
import { say } from "../viewer/useEditor";
import type { DetectionLayer } from "./useMitoses";

const PAGE = 100;
const [BEFORE, AFTER] = [2, 6];
const MATCH_MICRONS = 7.5;
const LARGEST_MARK_MICRONS = 60;
const TICK_MICRONS = 14;
const MAGNIFICATION = 60;
export const LOOK_ALIKE = "look-alike";
/** By key, as in a study. */
export const SUBTYPES = [
  "mitosis",
  "atypical",
  "prometaphase",
  "metaphase",
  "ring",
  "anaphase-telophase",
];

export interface GalleryState {
  rank: number;
  total: number;
  /** Those around the current one, each with what a person has marked it as. */
  near: (Api["Found"] & { marked: string | null; isStudied: boolean })[];
  canEdit: boolean;
  goTo(rank: number): void;
  label(name: string): void;
  /** Takes the model's subtype, unless a person has said what the figure is. */
  accept(): void;
  close(): void;
}

interface Place {
  layer: number;
  rank: number;
  /** These instead of the whole layer. */
  only?: Api["Found"][];
}

const middleOf = ({ bounds: [left, top, right, bottom] }: Shape): Point => [
  (left + right) / 2,
  (top + bottom) / 2,
];

/** Stepping through detections by score. A decision is a mark, so it is saved and undone as any. */
export function useGallery(
  editor: Editor | undefined,
  slide: Api["SlideDetail"],
  layer: DetectionLayer | undefined,
  shown: number,
  meanings: Record<string, string>,
) {
  const [place, setPlace] = useState<Place | null>(null);
  const only = place?.layer === layer?.id ? place?.only : undefined;
  const total = only?.length ?? shown;
  const isOpen = Boolean(editor && total) && place?.layer === layer?.id && place !== null;
  const rank = Math.min(place?.rank ?? 0, total - 1);
  const [first, last] = [Math.max(0, rank - BEFORE), Math.min(total - 1, rank + AFTER)];
  const offsets = new Set([first, last].map((each) => each - (each % PAGE)));
  const pages = useQueries({
    queries: [...(isOpen && !only ? offsets : [])].map((offset) => ({
      queryKey: ["gallery", layer!.id, offset],
      queryFn: () =>
        data(
          api.GET("/api/detection-layers/{detection_layer_id}/gallery/", {
            params: { path: { detection_layer_id: layer!.id }, query: { offset } },
          }),
        ),
      staleTime: "static" as const,
    })),
  }).flatMap((page) => page.data ?? []);
  const loaded = only?.map((found, index) => ({ ...found, rank: index })) ?? pages;
  const current = loaded.find((found) => found.rank === rank);
  useSignal(isOpen ? editor?.store.changed : undefined);

  const mpp = slide.mpp ?? 1;
  const { x, y } = current ?? {};
  useEffect(() => {
    if (!isOpen || !editor || x === undefined || y === undefined) return;
    const { view } = editor;
    view.moveTo({ x, y, zoom: zoomFor(MAGNIFICATION, mpp) }, true);
    const paint = (context: CanvasRenderingContext2D) => {
      // Ticks, since rings are marks and squares are detections.
      const [[left, top], gap] = [view.toScreen([x, y]), (TICK_MICRONS / mpp) * view.zoom];
      context.beginPath();
      for (const quarter of [0, 1, 2, 3]) {
        const [across, down] = [Math.cos, Math.sin].map((of) => of((quarter * Math.PI) / 2) * gap);
        context.moveTo(left + across!, top + down!);
        context.lineTo(left + 1.6 * across!, top + 1.6 * down!);
      }
      [context.strokeStyle, context.lineWidth] = ["white", 5];
      context.stroke();
      [context.strokeStyle, context.lineWidth] = ["black", 2];
      context.stroke();
    };
    const ticks = new Overlay(view, paint, 2);
    return () => ticks.destroy();
  }, [isOpen, editor, x, y, mpp]);

  const studied = useQuery({
    queryKey: ["studied-figures", slide.id],
    queryFn: () => data(api.GET("/api/slides/{slide_id}/studied-figures/", ofSlide(slide.id))),
    enabled: Boolean(layer),
  }).data;
  const studyOf = (found: Api["Found"]) =>
    studied?.find((each) => distance([each.x, each.y], [found.x, found.y]) * mpp <= MATCH_MICRONS);

  const meaningOf = (shape: Shape) => {
    const label = labelOf(shape) ?? "";
    return meanings[label] ?? [...SUBTYPES, LOOK_ALIKE].find((name) => name === label) ?? null;
  };
  const isMark = (shape: Shape) =>
    meaningOf(shape) &&
    !isCompleteArea(shape) &&
    !isLine(shape.geometry) &&
    pathsOf(shape.geometry).length === 1 &&
    Math.max(shape.bounds[2] - shape.bounds[0], shape.bounds[3] - shape.bounds[1]) * mpp <=
      LARGEST_MARK_MICRONS;
  const markOn = (found: Api["Found"]) => {
    const away = (shape: Shape) => distance(middleOf(shape), [found.x, found.y]) * mpp;
    return editor?.store.shapes
      .filter((shape) => away(shape) <= MATCH_MICRONS && isMark(shape))
      .toSorted((a, b) => away(a) - away(b))[0];
  };

  const goTo = (wanted: number) =>
    layer && setPlace({ layer: layer.id, only, rank: Math.max(0, Math.min(wanted, total - 1)) });
  const label = (name: string) => {
    // Until the slide's shapes are here, a mark that exists would be made twice.
    if (!editor || !current || editor.store.sequence === null) return;
    if (studyOf(current))
      return say("A study has read this figure, and its consensus counts. Adjudicate it there.");
    const mark = markOn(current);
    const point = { type: "Point" as const, coordinates: [current.x, current.y] as Point };
    const isSaid =
      mark &&
      (meaningOf(mark) === name || (name === "mitosis" && SUBTYPES.includes(meaningOf(mark)!)));
    if (!isSaid)
      editor.save([mark ? withLabel(mark, name) : editor.proposal(point, name, layer!.model_name)]);
    editor.select([]);
    goTo(rank + 1);
  };
  const accept = () => {
    if (!current) return;
    if (markOn(current) || studyOf(current)) goTo(rank + 1);
    else label(current.kind);
  };
  const close = () => setPlace(null);
  const open = (some?: Api["Found"][]) => {
    // A tab or a slider that kept the focus would take the arrow keys.
    (document.activeElement as HTMLElement | null)?.blur();
    if (layer && (some?.length ?? shown)) setPlace({ layer: layer.id, rank: 0, only: some });
    else
      say(some ? "No figure in the field is unconfirmed." : "No detection is shown. See Mitoses.");
  };

  const canEdit = Boolean(editor?.options.canEdit);
  const deciding: Binding[] = [
    { key: "a", does: "Accept the detection", run: accept },
    { key: "r", does: "Reject the detection", run: () => label(LOOK_ALIKE) },
    ...SUBTYPES.map((name, key) => ({
      key: String(key),
      does: `It is: ${name}`,
      run: () => label(name),
    })),
  ];
  const stepping: Binding[] = [
    { key: "ArrowRight", does: "Next detection", repeats: true, run: () => goTo(rank + 1) },
    { key: "ArrowLeft", does: "Previous detection", repeats: true, run: () => goTo(rank - 1) },
    { key: "Escape", does: "Close the gallery", run: close },
  ];
  const near = loaded
    .filter((found) => found.rank >= first && found.rank <= last)
    .map((found) => {
      const [mark, study] = [markOn(found), studyOf(found)];
      const marked = study ? study.agreed : mark ? meaningOf(mark) : null;
      return { ...found, marked, isStudied: Boolean(study) };
    });
  const state: GalleryState | null = isOpen
    ? { rank, total, near, canEdit, goTo, label, accept, close }
    : null;
  const bindings = isOpen
    ? [...stepping, ...(canEdit ? deciding : [])]
    : [{ key: "y", does: "Gallery of detections", run: () => open() }];
  return { state, open, bindings };
}
