import { v4 as uuid } from "uuid";
import { Signal } from "../signal";
import { Overlay } from "../viewer/Overlay";
import type { SlideView } from "../viewer/SlideView";
import { formatLength } from "../viewer/units";
import { intersect, subtract, union, welded, withoutSlivers } from "./clipping";
import {
  type Area,
  type Geometry,
  type Point,
  areaOf,
  boundsOf,
  contains,
  fromArea,
  isArea,
  isLine,
  isPoint,
  lengthOf,
  nearestOn,
  overlap,
  pathsOf,
  sizeOf,
} from "./geometry";
import { MARK_RADIUS, UNLABELLED_COLOUR, paintGeometry, paintShapes, paintText } from "./painting";
import { type Feature, type Shape, isCompleteArea, labelOf, withDetails, withLabel } from "./shape";
import type { Gesture, ShapeStore } from "./ShapeStore";
import type { Tool } from "./tools/tool";

export type Combine = "new" | "add" | "cut";
/** In screen pixels: how near a click must come, and the least side of a piece worth keeping. */
export const REACH = 8;
const LEAST_SIDE = 2;

export interface EditorOptions {
  author: string;
  mpp: number | null;
  canEdit: boolean;
  say(message: string): void;
}

/** What the tools act on: the shapes, the selection and the current label. */
export class Editor {
  readonly changed = new Signal();
  readonly live: Overlay;
  selection = new Set<string>();
  label: string | null = null;
  combine: Combine = "new";
  colours = new Map<string, string>();
  /** Earlier or rival versions, shown dashed for comparison. */
  ghosts: Geometry[] = [];
  preview: Geometry | null = null;
  isHidden = false;
  brushRadius = 18;
  tool: Tool | null = null;
  private still: Overlay;
  private unsubscribe: () => void;

  constructor(
    readonly view: SlideView,
    readonly store: ShapeStore,
    readonly options: EditorOptions,
  ) {
    // Two canvases, so that a stroke costs the same on a crowded slide as on an empty one.
    this.still = new Overlay(view, (context) => this.paintStill(context), 2);
    this.live = new Overlay(view, (context) => this.paintLive(context), 3);
    this.unsubscribe = store.changed.subscribe(() => this.set({}));
  }

  colourOf = (label: string | null) => this.colours.get(label ?? "") ?? UNLABELLED_COLOUR;

  get selected(): Shape[] {
    return [...this.selection].flatMap((id) => this.store.get(id) ?? []);
  }

  set(
    state: Partial<
      Pick<Editor, "label" | "combine" | "colours" | "ghosts" | "preview" | "isHidden">
    >,
  ): void {
    Object.assign(this, state);
    this.still.invalidate();
    this.live.invalidate();
    this.changed.emit();
  }

  /** Changing the tool keeps what the last one had begun. */
  use(tool: Tool): void {
    this.tool?.finish();
    this.tool = tool;
    this.live.invalidate();
  }

  resizeBrush(factor: number): void {
    this.brushRadius = Math.max(2, Math.min(200, this.brushRadius * factor));
    this.live.invalidate();
  }

  select(ids: string[]): void {
    this.selection = new Set(ids);
    this.live.invalidate();
    this.changed.emit();
  }

  /** A mark or a line near the point, or else the smallest area that holds it. */
  shapeAt(point: Point): Shape | null {
    const reach = (REACH + MARK_RADIUS / 2) / this.view.zoom;
    const here = boundsOf([[point]]);
    let [best, leastSize]: [Shape | null, number] = [null, Infinity];
    for (const shape of this.isHidden ? [] : this.store.shapes) {
      if (!overlap(shape.bounds, here, reach)) continue;
      const area = areaOf(shape.geometry);
      const gap = nearestOn(pathsOf(shape.geometry), point).distance;
      const isInside = !isCompleteArea(shape) && contains(area, point);
      // A shape that is only near gives way to a small one that holds the point.
      const size = area.length ? sizeOf(area) + (isInside ? 0 : (4 * reach) ** 2) : gap - reach;
      if ((gap <= reach || isInside) && size < leastSize) [best, leastSize] = [shape, size];
    }
    return best;
  }

  /** The areas that an edit means: the selected ones that it touches, or else all that it does. */
  targets(touching: Area, accept: (shape: Shape) => boolean = () => true): Shape[] {
    const bounds = boundsOf(touching.flat());
    const touched = this.store.shapes.filter(
      (shape) =>
        overlap(shape.bounds, bounds) && intersect(areaOf(shape.geometry), touching).length > 0,
    );
    const chosen = touched.filter((shape) => this.selection.has(shape.id));
    return chosen.length ? chosen : touched.filter((s) => !isCompleteArea(s) && accept(s));
  }

  newFeature(geometry: Geometry, like?: Feature): Feature {
    const coverslip = { version: "", author: this.options.author };
    const blank: Feature = { type: "Feature", id: uuid(), geometry, properties: { coverslip } };
    if (!like) return withLabel(blank, this.label);
    return withDetails({ ...like, id: blank.id, geometry }, coverslip);
  }

  /** A model's prediction that the user accepts. */
  proposal(geometry: Geometry, label: string, model: string): Feature {
    return withDetails(withLabel(this.newFeature(geometry), label), { proposed_by: model });
  }

  /** One gesture: these shapes are saved and selected, and those are deleted. */
  save(features: Feature[], deleted: Feature[] = [], begunOn?: Shape): void {
    if (!this.options.canEdit) return;
    const gesture: Gesture = new Map(deleted.map(({ id }) => [id, null]));
    for (const feature of features) gesture.set(feature.id, feature);
    this.isHidden = false;
    this.store.commit(gesture, begunOn);
    this.select(features.length === 1 ? [features[0]!.id] : []);
  }

  /** Without the slivers that a slip of the hand, or a cut along an edge, leaves. */
  tidy(area: Area, before: Area = []): Area {
    return withoutSlivers(area, (LEAST_SIDE / this.view.zoom) ** 2, before);
  }

  applyArea(drawn: Area, combine: Combine): void {
    const area = this.tidy(drawn);
    if (!area.length) return;
    if (combine === "cut") return this.cut(area);
    const touched = combine === "add" ? this.targets(area, (s) => labelOf(s) === this.label) : [];
    const [first, ...others] = touched.filter((shape) => labelOf(shape) === labelOf(touched[0]!));
    if (!first) return this.save([this.newFeature(fromArea(area))]);
    const joined = union(area, ...[first, ...others].map((shape) => areaOf(shape.geometry)));
    this.save([{ ...first, geometry: fromArea(joined) }], others);
  }

  merge(): void {
    const [first, ...others] = this.selected;
    const isAlike = (shape: Shape) =>
      isArea(shape.geometry) && isCompleteArea(shape) === isCompleteArea(first!);
    if (!first || !others.length || ![first, ...others].every(isAlike)) {
      return this.options.say("Select two or more outlines to merge. Shift-click adds one.");
    }
    if (others.some((shape) => labelOf(shape) !== labelOf(first))) {
      return this.options.say("These outlines have different labels. Give them one label first.");
    }
    const joined = welded(this.selected.map((shape) => areaOf(shape.geometry)));
    this.save([{ ...first, geometry: fromArea(joined) }], others);
  }

  relabel(label: string | null): void {
    const kept = this.selection;
    const others = this.selected.filter((shape) => labelOf(shape) !== label);
    this.save(others.map((shape) => withLabel(shape, label)));
    this.select([...kept]);
  }

  destroy(): void {
    this.unsubscribe();
    this.still.destroy();
    this.live.destroy();
  }

  private cut(area: Area): void {
    const rests = this.targets(area).map((shape) => {
      const before = areaOf(shape.geometry);
      return { shape, rest: this.tidy(subtract(before, area), before) };
    });
    if (!rests.length) return this.options.say("There is no outline there to cut from.");
    this.save(
      rests.flatMap(({ shape, rest }) =>
        rest.length ? { ...shape, geometry: fromArea(rest) } : [],
      ),
      rests.flatMap(({ shape, rest }) => (rest.length ? [] : shape)),
    );
  }

  private paintStill(context: CanvasRenderingContext2D): void {
    if (this.isHidden) return;
    const traced = paintShapes(context, this.view, this.store.shapes, this.colourOf);
    for (const { geometry } of traced.filter((shape) => isLine(shape.geometry)).slice(0, 200)) {
      const path = pathsOf(geometry)[0]!;
      if (path.length === 2) this.paintLength(context, path);
    }
    const rivals = this.store.theirs().map((shape) => shape.geometry);
    for (const ghost of [...this.ghosts, ...rivals, ...(this.preview ? [this.preview] : [])]) {
      paintGeometry(context, this.view, ghost, { colour: "#000000", dash: [3, 6], halo: true });
    }
  }

  paintLength(context: CanvasRenderingContext2D, path: Point[]): void {
    const text = formatLength(lengthOf(path), this.options.mpp);
    paintText(context, text, this.view.toScreen(path.at(-1)!));
  }

  private paintLive(context: CanvasRenderingContext2D): void {
    for (const shape of this.isHidden ? [] : this.selected) {
      const style = { colour: this.colourOf(labelOf(shape)), halo: true };
      paintGeometry(context, this.view, shape.geometry, {
        ...style,
        width: isPoint(shape.geometry) ? 4 : 3,
      });
    }
    this.tool?.paint(context);
  }
}
