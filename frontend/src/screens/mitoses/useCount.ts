import { type UseQueryResult, keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { type Api, api, data } from "../../api/client";
import { useAction } from "../../api/queries";
import type { Editor } from "../../drawing/Editor";
import { type Geometry, boundsOf, pathsOf } from "../../drawing/geometry";
import { paintGeometry } from "../../drawing/painting";
import { useSignal } from "../../shell/hooks";
import type { Binding } from "../../shell/Keys";
import { Overlay } from "../../viewer/Overlay";
import type { DetectionLayer } from "./useMitoses";

const ROUTE = "/api/slides/{slide_id}/count/";

type Centre = Api["Centre"];
type Choice = Api["CountChoiceRequest"];

export interface Counting {
  isShown: boolean;
  query: UseQueryResult<Api["CountResult"] | null>;
  /** The figures on screen are from before the latest marks. */
  isBehind: boolean;
  show(): void;
  goToFields(): void;
  findHotSpot(): void;
  moveHere(): void;
  addHere(): void;
  callInvasive(isInvasive: boolean): void;
  takeThreshold(): void;
  bindings: Binding[];
}

const outlinesOf = (count: Api["CountResult"] | null | undefined) =>
  count?.fields.map(({ outline }) => outline as Geometry) ?? [];

export function useCount(
  editor: Editor | undefined,
  slide_id: number,
  layer: DetectionLayer | undefined,
  threshold: number,
): Counting {
  const [shownFor, setShownFor] = useState<string | null>(null);
  // A placed count is shown even without a layer.
  const subject = `${slide_id} ${layer?.id}`;
  const isShown = shownFor === subject;
  useSignal(isShown ? editor?.store.changed : undefined);
  const path = { slide_id };
  const query = useQuery({
    // The slide's sequence changes with each saved mark and outline.
    queryKey: ["count", slide_id, layer?.id, editor?.store.sequence],
    queryFn: async () =>
      (await data(api.GET(ROUTE, { params: { path, query: { layer: layer?.id } } }))) ?? null,
    enabled: isShown,
    placeholderData: (before, asked) =>
      asked?.queryKey[2] === layer?.id ? keepPreviousData(before) : undefined,
  });
  const count = isShown ? query.data : null;
  const view = editor?.view;
  useEffect(() => {
    if (!view || !count) return;
    const style = { colour: "#000000", width: 2, halo: true };
    const paint = (context: CanvasRenderingContext2D) =>
      outlinesOf(count).forEach((outline) => paintGeometry(context, view, outline, style));
    const overlay = new Overlay(view, paint, 2);
    return () => overlay.destroy();
  }, [view, count]);

  const goTo = (found: typeof count) => {
    if (!found?.fields.length) return;
    const [left, top, right, bottom] = boundsOf(outlinesOf(found).flatMap(pathsOf));
    view?.frame([left, top, right - left, bottom - top]);
  };
  const place = useAction(async (change: (now: Centre[]) => Partial<Choice>) => {
    setShownFor(subject);
    const now = count ?? (await query.refetch()).data;
    const centres = now?.fields.map(({ centre }) => centre) ?? [];
    // A hot spot that nobody has seen yet is no field to add to.
    const changed = change(count || now?.placed_by ? centres : []);
    const stays = !("centres" in changed);
    const isSameLayer = stays || now?.layer === layer?.id;
    const body = {
      layer: (stays ? now?.layer : layer?.id)!,
      threshold: isSameLayer && (count || now?.placed_by) ? now?.threshold : threshold,
      centres,
      // Calling one place invasive says nothing of another.
      is_called_invasive: stays && now?.is_called_invasive && !now.is_in_invasive_outlines,
      ...changed,
    };
    return data(api.POST(ROUTE, { params: { path }, body }));
  });
  const middle = () => {
    const { x, y } = view!.camera(true);
    return { x: Math.max(0, x), y: Math.max(0, y) };
  };
  const moveHere = () => place.mutate(() => ({ centres: [middle()] }));
  const addHere = () => place.mutate((now) => ({ centres: [...now, middle()] }));
  const mayPlace = layer && layer.scope !== "marks" && editor?.options.canEdit;
  return {
    isShown,
    query,
    isBehind:
      place.isPending ||
      query.isPlaceholderData ||
      !editor?.store.isSettled ||
      editor.store.isAhead,
    show: () => {
      setShownFor(subject);
      void query.refetch().then((result) => goTo(result.data));
    },
    goToFields: () => goTo(count),
    findHotSpot: () => place.mutate(() => ({ centres: null, threshold }), { onSuccess: goTo }),
    moveHere,
    addHere,
    callInvasive: (is_called_invasive) => place.mutate(() => ({ is_called_invasive })),
    takeThreshold: () => place.mutate(() => ({ threshold })),
    bindings: mayPlace
      ? [
          { key: "k", does: "Count here", run: moveHere },
          { key: "Shift+k", does: "Add a field to the count", run: addHere },
        ]
      : [],
  };
}
