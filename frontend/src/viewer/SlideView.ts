import OpenSeadragon from "openseadragon";
import { Signal } from "../signal";
import { type Pyramid, tileSource } from "./tileSource";

export type Point = [x: number, y: number];
export type Box = [x: number, y: number, width: number, height: number];

/** Where the view is: its centre in level-0 pixels, and screen pixels for each of those. */
export interface Camera {
  x: number;
  y: number;
  zoom: number;
  rotation: number;
}

const MAX_ZOOM = 8;
const FIT_MARGIN = 0.96;
/** A level is never shown enlarged by more than this; otherwise the next finer one is loaded. */
const MAX_ENLARGEMENT = 1.4;
const CACHED_PIXELS = 100e6;

/** One slide on screen. It knows level-0 pixels only; OpenSeadragon's own units stay in here. */
export class SlideView {
  /** The camera or the size changed. */
  readonly moved = new Signal();
  readonly loading = new Signal();
  readonly viewer: OpenSeadragon.Viewer;
  isSharp = false;
  hasFailedTiles = false;
  /** From level-0 pixels to CSS pixels of the element. */
  matrix = new DOMMatrix();
  size: Point;
  private resizes: ResizeObserver;

  constructor(
    readonly element: HTMLElement,
    private pyramid: Pyramid,
    readonly home: Box,
    start?: Camera | Box,
  ) {
    this.size = [element.clientWidth, element.clientHeight];
    const { levels } = pyramid;
    const gaps = levels
      .slice(1)
      .map((level, index) => level.downsample / levels[index]!.downsample);
    this.viewer = OpenSeadragon({
      element,
      // Without a GPU, WebGL is emulated and far slower than a plain canvas.
      drawer: "canvas",
      showNavigationControl: false,
      keyboardNavEnabled: false,
      tabIndex: -1,
      autoResize: false,
      preserveViewport: true,
      immediateRender: true,
      maxTilesPerFrame: 64,
      minPixelRatio: Math.min(0.6, MAX_ENLARGEMENT / Math.max(2, ...gaps)),
      maxImageCacheCount: CACHED_PIXELS / (levels[0]!.tile_width * levels[0]!.tile_height),
      maxZoomPixelRatio: MAX_ZOOM,
      minZoomImageRatio: 0.4,
      visibilityRatio: 0.2,
      animationTime: 0.25,
      zoomPerScroll: 1.35,
      tileRetryMax: 3,
      timeout: 60_000,
      gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: false },
      gestureSettingsPen: { clickToZoom: false },
      gestureSettingsTouch: { pinchRotate: false, flickEnabled: true },
    });
    this.viewer.addHandler("viewport-change", () => this.update());
    this.viewer.addHandler("tile-load-failed", () => {
      this.hasFailedTiles = true;
      this.loading.emit();
    });
    this.open(start ?? home);
    this.resizes = new ResizeObserver(() => this.resize());
    this.resizes.observe(element);
  }

  get isOpen(): boolean {
    return this.viewer.world.getItemCount() > 0;
  }

  get canvas(): HTMLCanvasElement {
    return this.viewer.drawer.canvas as HTMLCanvasElement;
  }

  get zoom(): number {
    return Math.hypot(this.matrix.a, this.matrix.b);
  }

  /** Where the view is now or, with `target`, where it is heading. */
  camera(target = false): Camera {
    const { viewport } = this.viewer;
    const { width } = this.pyramid;
    const centre = viewport.getCenter(!target);
    const zoom = (viewport.getZoom(!target) * this.size[0]) / width;
    const rotation = viewport.getRotation(!target);
    return { x: centre.x * width, y: centre.y * width, zoom, rotation };
  }

  moveTo(change: Partial<Camera>, immediately = false): void {
    const { x, y, zoom, rotation } = { ...this.camera(true), ...change };
    const { viewport } = this.viewer;
    const { width } = this.pyramid;
    viewport.setRotation(rotation, true);
    viewport.zoomTo((Math.min(zoom, MAX_ZOOM) * width) / this.size[0], undefined, immediately);
    viewport.panTo(new OpenSeadragon.Point(x / width, y / width), immediately);
    this.update();
  }

  frame([x, y, width, height]: Box, immediately = false): void {
    const turn = (this.camera(true).rotation * Math.PI) / 180;
    const [cos, sin] = [Math.abs(Math.cos(turn)), Math.abs(Math.sin(turn))];
    const across = this.size[0] / (width * cos + height * sin);
    const zoom = FIT_MARGIN * Math.min(across, this.size[1] / (width * sin + height * cos));
    this.moveTo({ x: x + width / 2, y: y + height / 2, zoom }, immediately);
  }

  /** By CSS pixels, whichever way the slide is turned. */
  panBy(right: number, down: number, immediately = false): void {
    const [origin, moved] = [this.toImage([0, 0]), this.toImage([right, down])];
    const { x, y } = this.camera(true);
    this.moveTo({ x: x + moved[0] - origin[0], y: y + moved[1] - origin[1] }, immediately);
  }

  toImage([x, y]: Point): Point {
    const point = this.matrix.inverse().transformPoint({ x, y });
    return [point.x, point.y];
  }

  toScreen([x, y]: Point): Point {
    const { a, b, c, d, e, f } = this.matrix;
    return [a * x + c * y + e, b * x + d * y + f];
  }

  /** The view's corners in level-0 pixels. */
  corners(): Point[] {
    const [width, height] = this.size;
    const onScreen: Point[] = [
      [0, 0],
      [width, 0],
      [width, height],
      [0, height],
    ];
    return onScreen.map((corner) => this.toImage(corner));
  }

  /** Ask again for every tile, those that failed too. */
  reload(): void {
    const camera = this.camera(true);
    this.hasFailedTiles = false;
    this.viewer.world.removeAll();
    this.open(camera);
    this.setSharp(false);
  }

  destroy(): void {
    this.resizes.disconnect();
    this.viewer.destroy();
  }

  private open(start: Camera | Box): void {
    this.viewer.world.addOnceHandler("add-item", ({ item }) => {
      item.addHandler("fully-loaded-change", ({ fullyLoaded }) => this.setSharp(fullyLoaded));
      if (Array.isArray(start)) this.frame(start, true);
      else this.moveTo(start, true);
    });
    this.viewer.addTiledImage({ tileSource: tileSource(this.pyramid) });
  }

  private setSharp(isSharp: boolean): void {
    this.isSharp = isSharp;
    this.element.ariaBusy = String(!isSharp);
    this.loading.emit();
  }

  /** OpenSeadragon would rescale the picture; a microscope keeps its magnification. */
  private resize(): void {
    const size: Point = [this.element.clientWidth, this.element.clientHeight];
    if (!size[0] || !size[1] || size.every((side, axis) => side === this.size[axis])) return;
    const camera = this.camera(true);
    this.size = size;
    this.viewer.viewport.resize(new OpenSeadragon.Point(...size), false);
    this.moveTo(camera, true);
    this.viewer.forceRedraw();
  }

  private update(): void {
    const { x, y, zoom, rotation } = this.camera();
    this.matrix = new DOMMatrix()
      .translateSelf(this.size[0] / 2, this.size[1] / 2)
      .rotateSelf(rotation)
      .scaleSelf(zoom)
      .translateSelf(-x, -y);
    this.moved.emit();
  }
}
