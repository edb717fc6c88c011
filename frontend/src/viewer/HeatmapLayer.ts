import type { Api } from "../api/client";
import { Overlay } from "./Overlay";
import type { Point, SlideView } from "./SlideView";

/** Viridis from its blue on: it reads in order for colour-blind eyes, and is unlike H&E. */
export const RAMP = [
  [49, 104, 142],
  [33, 145, 140],
  [53, 183, 121],
  [144, 215, 67],
  [253, 231, 37],
] as const;
const FULL = 1000;

export interface HeatmapStyle {
  lesion: string;
  threshold: number;
  opacity: number;
  isPreview?: boolean;
}

function colour(probability: number): number[] {
  const place = probability * (RAMP.length - 1);
  const index = Math.min(Math.floor(place), RAMP.length - 2);
  return RAMP[index]!.map((low, channel) => {
    return low + (RAMP[index + 1]![channel]! - low) * (place - index);
  });
}

export class HeatmapLayer {
  private overlay: Overlay;
  private values: number[];
  private cells: OffscreenCanvas;

  constructor(
    private view: SlideView,
    private heatmap: Api["Heatmap"],
    readonly style: HeatmapStyle,
    slide: { width: number; height: number },
  ) {
    const { columns, rows, cell_size } = heatmap;
    this.values = heatmap.values[style.lesion] ?? [];
    const picture = new ImageData(columns, rows);
    this.values.forEach((value, index) => {
      if (value >= 0 && value >= Math.round(style.threshold * FULL)) {
        picture.data.set([...colour(value / FULL), 255], index * 4);
      }
    });
    this.cells = new OffscreenCanvas(columns, rows);
    this.cells.getContext("2d")!.putImageData(picture, 0, 0);
    this.overlay = new Overlay(
      view,
      (context) => {
        const { a, b, c, d, e, f } = this.view.matrix;
        context.transform(a, b, c, d, e, f);
        context.rect(0, 0, slide.width, slide.height);
        context.clip();
        // Smoothing would show values between cells that the model never gave.
        context.imageSmoothingEnabled = false;
        context.globalAlpha = style.opacity;
        context.drawImage(this.cells, heatmap.x, heatmap.y, columns * cell_size, rows * cell_size);
      },
      1,
    );
  }

  /** The probability at a point, or null where there is no tissue. */
  valueAt([x, y]: Point): number | null {
    const { columns, cell_size, x: left, y: top } = this.heatmap;
    const [column, row] = [Math.floor((x - left) / cell_size), Math.floor((y - top) / cell_size)];
    const value = column >= 0 && column < columns ? this.values[row * columns + column] : undefined;
    return value === undefined || value < 0 ? null : value / FULL;
  }

  destroy(): void {
    this.overlay.destroy();
  }
}
