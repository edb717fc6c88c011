import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { type Api, api, data, ofSlide } from "../../api/client";
import { complain } from "../../api/queries";
import type { Editor } from "../../drawing/Editor";
import type { Binding } from "../../shell/Keys";
import { DetectionOverlay } from "../../viewer/DetectionOverlay";
import type { SlideView } from "../../viewer/SlideView";
import { type Counting, useCount } from "./useCount";
import { type GalleryState, useGallery } from "./useGallery";

export type DetectionLayer = Api["DetectionLayerSummary"];

export interface Mitoses {
  editor: Editor | undefined;
  layers: DetectionLayer[] | undefined;
  layer: DetectionLayer | undefined;
  show(layer: number | null): void;
  showLatestOf(model: number): void;
  threshold: number;
  setThreshold(threshold: number): void;
  /** By subtype, from the threshold on. */
  counts: [kind: string, count: number][];
  total: number;
  gallery: GalleryState | null;
  openGallery(): void;
  openFieldGallery(): void;
  counting: Counting;
  hasPlacedCount: boolean;
  bindings: Binding[];
}

/** A slide's detection layer with its gallery and its count. The layer is part of the address. */
export function useMitoses(
  view: SlideView | null,
  editor: Editor | undefined,
  slide: Api["SlideDetail"],
  params: URLSearchParams,
  setParam: (name: string, value: string | number | null) => void,
): Mitoses {
  const query = useQuery({
    queryKey: ["detection-layers", slide.id],
    queryFn: () => data(api.GET("/api/slides/{slide_id}/detection-layers/", ofSlide(slide.id))),
  });
  const found = query.data;
  // The next slide has layers of its own, so the choice goes on as that of the model.
  const [followed, setFollowed] = useState<number | null>(null);
  const asked = Number(params.get("detections"));
  const layer = found?.layers.find(({ id, model }) => (asked ? id === asked : model === followed));
  const show = (wanted: number | null) => {
    setFollowed(query.data?.layers.find(({ id }) => id === wanted)?.model ?? null);
    setParam("detections", wanted);
  };

  const [moved, setMoved] = useState<Record<number, number>>({});
  const threshold = layer ? (moved[layer.model] ?? layer.threshold) : 0;
  const counts = Object.entries(layer?.counts ?? {}).map(([kind, from]): [string, number] => [
    kind,
    from[Math.round(100 * threshold)]!,
  ]);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  useOverlay(view, layer?.id, slide.mpp, threshold);

  const gallery = useGallery(editor, slide, layer, total, found?.meanings ?? {});
  const counting = useCount(editor, slide.id, layer, threshold);
  return {
    editor,
    layers: found?.layers,
    layer,
    show,
    showLatestOf: (model) =>
      void query.refetch().then(({ data: now }) => {
        setFollowed(model);
        setParam("detections", now?.layers.find((each) => each.model === model)?.id ?? null);
      }),
    threshold,
    setThreshold: (value) => layer && setMoved({ ...moved, [layer.model]: value }),
    counts,
    total,
    gallery: gallery.state,
    openGallery: () => gallery.open(),
    openFieldGallery: () => gallery.open(counting.query.data?.unconfirmed_detections),
    counting,
    hasPlacedCount: Boolean(found?.has_placed_count),
    bindings: [...gallery.bindings, ...counting.bindings],
  };
}

function useOverlay(
  view: SlideView | null,
  id: number | undefined,
  mpp: number | null,
  threshold: number,
): void {
  const overlay = useRef<DetectionOverlay>(null);
  const firstThreshold = useEffectEvent(() => threshold);
  useEffect(() => {
    if (!view || !id || !mpp) return;
    const shown = new DetectionOverlay(view, { id, mpp }, firstThreshold(), complain);
    overlay.current = shown;
    return () => {
      overlay.current = null;
      shown.destroy();
    };
  }, [view, id, mpp]);
  useEffect(() => overlay.current?.setThreshold(threshold), [threshold]);
}
