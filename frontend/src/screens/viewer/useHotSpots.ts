import { useDebouncedValue } from "@mantine/hooks";
import { queryOptions, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data } from "../../api/client";
import { complain, queryClient } from "../../api/queries";
import type { Editor } from "../../drawing/Editor";
import {
  type Geometry,
  type Point,
  areaOf,
  boundsOf,
  contains,
  nearestOn,
  overlap,
  pathsOf,
} from "../../drawing/geometry";
import { detailsOf, labelOf } from "../../drawing/shape";
import { count } from "../../shell/words";
import type { Box, SlideView } from "../../viewer/SlideView";
import { around } from "./address";
import { useTileFrame } from "./layerChoice";
import { type LayerChoice, lesionOf, thresholdOf, useLayers } from "./layers";
import { say } from "./useEditor";

const SLIDER_REST_MS = 250;

export interface HotSpots {
  position: string;
  step(by: 1 | -1): void;
  outline(): void;
}

const spotsQuery = (layer_id: number, lesion: string, threshold: number) =>
  queryOptions({
    queryKey: ["hot-spots", layer_id, lesion, threshold],
    queryFn: () =>
      data(
        api.GET("/api/layers/{layer_id}/hot-spots/", {
          params: { path: { layer_id }, query: { lesion, threshold } },
        }),
      ),
    staleTime: "static",
  });

const outlineOf = (spot: Api["HotSpot"]) => spot.outline as Geometry;

/** The whole region, and at least its hottest tile's surroundings. */
function boxOf(spot: Api["HotSpot"]): Box {
  const [x, y, width, height] = around(spot.tile as Box);
  const corners: Point[] = [
    [x, y],
    [x + width, y + height],
  ];
  const [left, top, right, bottom] = boundsOf([corners, ...pathsOf(outlineOf(spot))]);
  return [left, top, right - left, bottom - top];
}

/** The region in view that is nearest to its middle. */
function inView(spots: Api["HotSpot"][], view: SlideView): Api["HotSpot"] | undefined {
  const { x, y } = view.camera(true);
  const away = (spot: Api["HotSpot"]) =>
    contains(areaOf(outlineOf(spot)), [x, y])
      ? 0
      : nearestOn(pathsOf(outlineOf(spot)), [x, y]).distance;
  const seen = boundsOf([[...view.corners(), [x, y]]]);
  return spots
    .filter((spot) => overlap(boundsOf(pathsOf(outlineOf(spot))), seen))
    .toSorted((a, b) => away(a) - away(b))[0];
}

/** Hopping from one hot region to the next, and turning one into an outline. */
export function useHotSpots(
  view: SlideView | null,
  editor: Editor | undefined,
  slideId: number,
  choice: LayerChoice,
  linkedTile: Box | null,
): HotSpots {
  const shown = useLayers(slideId).data?.find(({ model }) => model === choice.model);
  const layer = shown?.has_heatmap && shown.status === "ok" ? shown : undefined;
  const lesion = layer ? lesionOf(choice, layer.lesions) : "";
  const threshold = layer ? thresholdOf(choice, layer) : 0;
  const query = spotsQuery(layer?.id ?? 0, lesion, threshold);
  const [rested] = useDebouncedValue(threshold, SLIDER_REST_MS);
  const listed = useQuery({ ...query, enabled: Boolean(layer) && rested === threshold }).data;
  const frameTile = useTileFrame(view, linkedTile);
  const [visited, setVisited] = useState({ list: "", index: -1 });
  const list = query.queryKey.join();
  const index = visited.list === list ? visited.index : -1;

  const withSpots = (use: (spots: Api["HotSpot"][], view: SlideView) => void) => {
    if (!layer || !view) return say("Switch a model's heatmap on first, under Model.");
    queryClient.fetchQuery(query).then((spots) => use(spots, view), complain);
  };
  const step = (by: 1 | -1) =>
    withSpots((spots, shownIn) => {
      const next = (Math.max(index, -Math.max(by, 0)) + by + spots.length) % spots.length;
      const tile = (spots[next]?.tile ?? layer!.hottest[lesion]) as Box;
      frameTile(tile);
      shownIn.frame(spots[next] ? boxOf(spots[next]) : around(tile));
      setVisited({ list, index: spots.length ? next : -1 });
    });
  const outline = () =>
    withSpots((spots, shownIn) => {
      const spot = inView(spots, shownIn);
      if (!spot || !editor) return say("No hot region is in view. T goes to the next one.");
      const [x, y, width, height] = spot.tile as Box;
      const made = editor.store.shapes.find(
        (shape) =>
          detailsOf(shape).proposed_by &&
          labelOf(shape) === lesion &&
          contains(areaOf(shape.geometry), [x + width / 2, y + height / 2]),
      );
      if (made) return editor.select([made.id]);
      editor.save([editor.proposal(outlineOf(spot), lesion, layer!.model_name)]);
    });

  let position = "Looking for hot spots…";
  if (listed?.length === 0) position = "No tile reaches that score. T goes to the hottest.";
  else if (listed && index < 0) position = count(listed.length, "hot spot");
  else if (listed) position = `Hot spot ${index + 1} of ${listed.length}`;
  return { position, step, outline };
}
