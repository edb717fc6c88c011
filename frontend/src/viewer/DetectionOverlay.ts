import { type Api, api, data } from "../api/client";
import { Overlay } from "./Overlay";
import type { Box, SlideView } from "./SlideView";

/** Okabe and Ito's colours, which colour-blind eyes tell apart. */
export const KIND_COLOURS: Record<string, string> = {
  mitosis: "#009e73",
  atypical: "#d55e00",
  prometaphase: "#56b4e9",
  metaphase: "#0072b2",
  ring: "#f0e442",
  "anaphase-telophase": "#009e73",
  normal: "#0072b2",
};
const DENSITY_COLOUR = [0, 90, 70];
const REST_MS = 60;
/** Beyond the view, so that a small pan shows no gap. */
const MARGIN = 0.15;
const FIGURE_MICRONS = 11;
const LEAST_RADIUS = 4;

/** A layer's detections in view, asked for anew as the view moves: as points, or as density. */
export class DetectionOverlay {
  private overlay: Overlay;
  private seen: Api["InView"] | null = null;
  private density: { picture: OffscreenCanvas; box: Box } | null = null;
  private asking = new AbortController();
  private timer = 0;
  private unsubscribe: () => void;

  constructor(
    private view: SlideView,
    private layer: { id: number; mpp: number },
    private threshold: number,
    private onError: (error: unknown) => void,
  ) {
    this.overlay = new Overlay(view, (context) => this.paint(context), 1);
    this.overlay.canvas.dataset.detections = "loading";
    this.unsubscribe = view.moved.subscribe(() => this.askSoon(REST_MS));
    this.askSoon(0);
  }

  setThreshold(threshold: number): void {
    if (threshold === this.threshold) return;
    this.threshold = threshold;
    this.askSoon(0);
  }

  destroy(): void {
    this.unsubscribe();
    clearTimeout(this.timer);
    this.asking.abort();
    this.overlay.destroy();
  }

  private askSoon(delay: number): void {
    this.overlay.canvas.dataset.detections = "loading";
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => void this.ask(), delay);
  }

  private async ask(): Promise<void> {
    if (!this.view.isOpen) return;
    this.asking.abort();
    const { signal } = (this.asking = new AbortController());
    const [xs, ys] = [0, 1].map((axis) => this.view.corners().map((corner) => corner[axis]!));
    const [[x, width], [y, height]] = [xs!, ys!].map((values) => {
      const [low, length] = [Math.min(...values), Math.max(...values) - Math.min(...values)];
      return [low - MARGIN * length, (1 + 2 * MARGIN) * length];
    }) as [[number, number], [number, number]];
    const query = { x, y, width, height, threshold: this.threshold };
    const params = { path: { detection_layer_id: this.layer.id }, query };
    try {
      const url = "/api/detection-layers/{detection_layer_id}/view/";
      this.seen = await data(api.GET(url, { params, signal }));
    } catch (error) {
      if (signal.aborted) return;
      // Points for another threshold or place must not pass for these.
      this.seen = null;
      this.onError(error);
    }
    this.density = this.seen?.cells.length ? densityOf(this.seen) : null;
    this.overlay.canvas.dataset.detections = this.density ? "density" : "points";
    this.overlay.invalidate();
  }

  private paint(context: CanvasRenderingContext2D): void {
    if (this.density) {
      const { a, b, c, d, e, f } = this.view.matrix;
      context.transform(a, b, c, d, e, f);
      context.imageSmoothingEnabled = false;
      context.drawImage(this.density.picture, ...this.density.box);
      return;
    }
    const { kinds, points } = this.seen ?? { kinds: [], points: [] };
    const radius = Math.max(LEAST_RADIUS, (FIGURE_MICRONS / this.layer.mpp) * this.view.zoom);
    kinds.forEach((kind, wanted) => {
      // Squares, since people's own marks are rings.
      context.beginPath();
      for (let index = 0; index < points.length; index += 3) {
        if (points[index + 2] !== wanted) continue;
        const [x, y] = this.view.toScreen([points[index]!, points[index + 1]!]);
        context.rect(x - radius, y - radius, 2 * radius, 2 * radius);
      }
      [context.strokeStyle, context.lineWidth] = ["white", 4];
      context.stroke();
      [context.strokeStyle, context.lineWidth] = [KIND_COLOURS[kind]!, 2];
      context.stroke();
    });
  }
}

/** Darker with more; a cell with a single detection is still plain to see. */
function densityOf({ cells, cell_size }: Api["InView"]) {
  const columnOf = (offset: number) => cells.filter((_, index) => index % 3 === offset);
  const [columns, rows, counts] = [columnOf(0), columnOf(1), columnOf(2)];
  const least = (values: number[]) => values.reduce((a, b) => Math.min(a, b));
  const most = (values: number[]) => values.reduce((a, b) => Math.max(a, b));
  const [left, top, densest] = [least(columns), least(rows), most(counts)];
  const pixels = new ImageData(most(columns) - left + 1, most(rows) - top + 1);
  counts.forEach((count, index) => {
    const share = densest > 1 ? Math.log(count) / Math.log(densest) : 0;
    const at = (rows[index]! - top) * pixels.width + columns[index]! - left;
    pixels.data.set([...DENSITY_COLOUR, 255 * (0.4 + 0.5 * share)], 4 * at);
  });
  const picture = new OffscreenCanvas(pixels.width, pixels.height);
  picture.getContext("2d")!.putImageData(pixels, 0, 0);
  const box = [left, top, pixels.width, pixels.height].map((each) => each * cell_size) as Box;
  return { picture, box };
}
