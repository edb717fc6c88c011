import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { type Api, api, data, ofSlide } from "../../api/client";
import { queryClient } from "../../api/queries";
import { HeatmapLayer, type HeatmapStyle } from "../../viewer/HeatmapLayer";
import type { SlideView } from "../../viewer/SlideView";

export interface LayerChoice extends Omit<HeatmapStyle, "threshold"> {
  /** Null: the one from which the model calls the class. */
  threshold: number | null;
  /** The model whose layer is shown. */
  model: number | null;
}

const PREVIEW_MS = 1000;
export const NO_LAYER: LayerChoice = {
  model: null,
  lesion: "DCIS",
  threshold: null,
  opacity: 0.3,
};

/** The chosen class, or the first one if this model has not got it. */
export const lesionOf = (choice: LayerChoice, lesions: string[]) =>
  lesions.includes(choice.lesion) ? choice.lesion : lesions[0]!;

export const thresholdOf = (choice: LayerChoice, layer: Api["LayerSummary"]) =>
  choice.threshold ?? layer.thresholds[lesionOf(choice, layer.lesions)] ?? 0;

export function useLayers(slideId: number) {
  return useQuery({
    queryKey: ["layers", slideId],
    queryFn: () => data(api.GET("/api/slides/{slide_id}/layers/", ofSlide(slideId))),
  });
}

/** What a job that is running has scored so far. Its end brings the layer. */
function usePreview(slide_id: number, model_id: number | null): Api["Heatmap"] | null {
  const path = { slide_id, model_id: model_id ?? 0 };
  const preview = useQuery({
    queryKey: ["preview", path],
    queryFn: async () =>
      (await data(api.GET("/api/slides/{slide_id}/previews/{model_id}/", { params: { path } }))) ??
      null,
    enabled: model_id !== null,
    refetchInterval: PREVIEW_MS,
    gcTime: 0,
  }).data;
  const isShown = Boolean(preview);
  useEffect(() => {
    if (isShown)
      return () => void queryClient.invalidateQueries({ queryKey: ["layers", slide_id] });
  }, [isShown, slide_id]);
  return preview ?? null;
}

/** Shows the chosen heatmap on a view. */
export function useHeatmap(
  view: SlideView | null,
  slide: { id: number; width: number; height: number },
  choice: LayerChoice,
): HeatmapLayer | null {
  const layers = useLayers(slide.id).data;
  const summary = layers?.find(({ model }) => model === choice.model);
  const layer_id = summary?.has_heatmap ? summary.id : undefined;
  const threshold = summary ? thresholdOf(choice, summary) : (choice.threshold ?? 0);
  const preview = usePreview(slide.id, layers && !summary ? choice.model : null);
  const finished = useQuery({
    queryKey: ["heatmap", layer_id],
    queryFn: () =>
      data(
        api.GET("/api/layers/{layer_id}/heatmap/", { params: { path: { layer_id: layer_id! } } }),
      ),
    enabled: layer_id !== undefined,
    staleTime: "static",
  }).data;
  const heatmap = summary ? finished : preview;
  const isPreview = !summary;
  const [layer, setLayer] = useState<HeatmapLayer | null>(null);
  useEffect(() => {
    const lesion = lesionOf(choice, Object.keys(heatmap?.values ?? {}));
    const style = { ...choice, lesion, threshold, isPreview };
    const shown = view && heatmap ? new HeatmapLayer(view, heatmap, style, slide) : null;
    // oxlint-disable-next-line react/set-state-in-effect -- the layer needs the view's element
    setLayer(shown);
    return () => shown?.destroy();
  }, [view, heatmap, choice, threshold, isPreview, slide]);
  return layer;
}
