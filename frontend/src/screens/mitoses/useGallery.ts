import { useQueries, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { type Api, api, data } from "../../api/client";
import { complain } from "../../api/queries";
import type { Editor } from "../../drawing/Editor";
import { type Point, distance } from "../../drawing/geometry";
import { type Shape, labelOf, withLabel } from "../../drawing/shape";
import { useSignal } from "../../shell/hooks";
import type { Binding } from "../../shell/Keys";
import { Overlay } from "../../viewer/Overlay";
import { zoomFor } from "../../viewer/units";
import { say } from "../viewer/useEditor";
import type { DetectionLayer } from "./useMitoses";

const PAGE = 100;
const [BEFORE, AFTER] = [2, 6];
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

const ofLayer = (detection_layer_id: number) => ({ path: { detection_layer_id } });

/** The server says which marks lie on which detection, so that the gallery and the count agree. */
function useDecisions(layer: number | undefined, sequence: number | null | undefined) {
  const { data: decisions, refetch } = useQuery({
    queryKey: ["decisions", layer],
    queryFn: async () => {
      const route = "/api/detection-layers/{detection_layer_id}/decisions/";
      const all = await data(api.GET(route, { params: ofLayer(layer!) }));
      return new Map(all.map((each) => [each.rank, each]));
    },
    enabled: false,
  });
  useEffect(() => {
    if (sequence) void refetch({ cancelRefetch: true });
  }, [sequence, refetch]);
  return { decisions, refetch };
}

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
            params: { ...ofLayer(layer!.id), query: { offset } },
          }),
        ),
      staleTime: "static" as const,
    })),
  }).flatMap((page) => page.data ?? []);
  const loaded = (only ?? pages).map((found, index) => ({ found, at: only ? index : found.rank }));
  const current = loaded.find(({ at }) => at === rank)?.found;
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

  const { decisions, refetch } = useDecisions(layer?.id, isOpen ? editor?.store.sequence : null);
  const meaningOf = (shape: Shape) => {
    const label = labelOf(shape) ?? "";
    return meanings[label] ?? [...SUBTYPES, LOOK_ALIKE].find((name) => name === label) ?? null;
  };
  /** By the shapes as they are in this tab, which may be ahead of the server. */
  const saidOf = (found: Api["Found"]) => {
    const { shapes = [], meaning = null, is_studied = false } = decisions?.get(found.rank) ?? {};
    const isMadeHere = ({ geometry }: Shape) =>
      geometry.type === "Point" && distance(geometry.coordinates, [found.x, found.y]) < 1;
    const marks = (editor?.store.shapes ?? []).filter(
      (shape) => (shapes.includes(shape.id) || isMadeHere(shape)) && meaningOf(shape),
    );
    const [own = null, ...others] = new Set(marks.map(meaningOf));
    const isSettled = is_studied || others.length > 0 || (!own && !shapes.length);
    return { marks, marked: isSettled ? meaning : own, isStudied: is_studied };
  };

  const goTo = (wanted: number) =>
    layer && setPlace({ layer: layer.id, only, rank: Math.max(0, Math.min(wanted, total - 1)) });
  const label = (name: string) => {
    // Until the slide's shapes are here, a mark that exists would be made twice.
    if (!editor || !current || editor.store.sequence === null) return;
    const { marks, isStudied } = saidOf(current);
    if (isStudied)
      return say("A study has read this figure, and its consensus counts. Adjudicate it there.");
    const point = { type: "Point" as const, coordinates: [current.x, current.y] as Point };
    const isSaid = (mark: Shape) =>
      meaningOf(mark) === name || (name === "mitosis" && SUBTYPES.includes(meaningOf(mark)!));
    editor.save(
      marks.length
        ? marks.filter((mark) => !isSaid(mark)).map((mark) => withLabel(mark, name))
        : [editor.proposal(point, name, layer!.model_name)],
    );
    editor.select([]);
    goTo(rank + 1);
  };
  const accept = () => {
    if (!current) return;
    if (saidOf(current).marked) goTo(rank + 1);
    else label(current.kind);
  };
  const close = () => setPlace(null);
  const open = (some?: Api["Found"][]) => {
    // A tab or a slider that kept the focus would take the arrow keys.
    (document.activeElement as HTMLElement | null)?.blur();
    const length = some?.length ?? shown;
    if (!layer || !length)
      return say(
        some ? "No figure in the field is unconfirmed." : "No detection is shown. See Mitoses.",
      );
    refetch({ throwOnError: true }).then(({ data: decided }) => {
      let undecided = 0;
      while (undecided < length && decided?.has(some?.[undecided]?.rank ?? undecided)) undecided++;
      setPlace({ layer: layer.id, rank: undecided % length, only: some });
    }, complain);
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
    .filter(({ at }) => at >= first && at <= last)
    .map(({ found, at }) => ({ ...found, ...saidOf(found), rank: at }));
  const state: GalleryState | null = isOpen
    ? { rank, total, near, canEdit, goTo, label, accept, close }
    : null;
  const bindings = isOpen
    ? [...stepping, ...(canEdit ? deciding : [])]
    : [{ key: "y", does: "Gallery of detections", run: () => open() }];
  return { state, open, bindings };
}
