import { useEffect, useMemo, useState } from "react";
import { paintGeometry } from "../../drawing/painting";
import { Overlay } from "../../viewer/Overlay";
import type { Box, Point, SlideView } from "../../viewer/SlideView";
import { type LayerChoice, NO_LAYER } from "./layers";

/** The model and the class are part of the address. All of it stays from slide to slide. */
export function useLayerChoice(
  params: URLSearchParams,
  setParam: (name: string, value: string | null) => void,
) {
  // A missed lesion lies below the threshold, so a link to a tile shows the whole heatmap.
  const [own, setOwn] = useState({ ...NO_LAYER, threshold: params.has("tile") ? 0 : null });
  const [, addressed, lesionAsked] = /^(\d+)-(.*)$/.exec(params.get("layer") ?? "") ?? [];
  const model = Number(addressed) || own.model;
  const lesion = lesionAsked || own.lesion;
  const choice = useMemo(() => ({ ...own, model, lesion }), [own, model, lesion]);
  const choose = (change: Partial<LayerChoice>) => {
    const next = { ...choice, ...change };
    setOwn(next);
    if (next.model !== model || next.lesion !== lesion)
      setParam("layer", next.model ? `${next.model}-${next.lesion}` : null);
  };
  return [choice, choose] as const;
}

/** Frames the tile that a link names. The returned function frames another. */
export function useTileFrame(view: SlideView | null, linked: Box | null): (tile: Box) => void {
  const [asked, setAsked] = useState<{ view: SlideView | null; tile: Box } | null>(null);
  const [x, y, width, height] = (asked?.view === view ? asked?.tile : linked) ?? [0, 0, 0, 0];
  useEffect(() => {
    if (!view || !width) return;
    const corner = (across: number, down: number): Point => [x + across * width, y + down * height];
    const coordinates = [corner(0, 0), corner(1, 0), corner(1, 1), corner(0, 1), corner(0, 0)];
    const style = { colour: "#000000", halo: true };
    const overlay = new Overlay(
      view,
      (context) => paintGeometry(context, view, { type: "LineString", coordinates }, style),
      2,
    );
    return () => overlay.destroy();
  }, [view, x, y, width, height]);
  return (tile) => setAsked({ view, tile });
}
