import { TOOLS, type ToolName } from "../../drawing/tools";
import type { Binding } from "../../shell/Keys";
import type { SlideView } from "../../viewer/SlideView";
import { zoomFor } from "../../viewer/units";
import { type Drawing, say } from "./useEditor";

export const MAGNIFICATIONS = [1.25, 2.5, 5, 10, 20, 40];
const PAN_SHARE = 0.25;
const NUDGE_PIXELS = 10;
const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
} as const;
const ZOOM_STEP = 1.5;
const TURN_DEGREES = 15;
const BRUSH_STEP = 1.25;

export function viewBindings(view: SlideView, mpp: number | null): Binding[] {
  const pans = Object.entries(ARROWS).flatMap(([key, [right, down]], index): Binding[] => [
    {
      key,
      does: index ? undefined : "Pan (all four arrows)",
      repeats: true,
      run: () => view.panBy(right * PAN_SHARE * view.size[0], down * PAN_SHARE * view.size[1]),
    },
    {
      key: `Shift+${key}`,
      does: index ? undefined : "Pan a little",
      repeats: true,
      run: () => view.panBy(right * NUDGE_PIXELS, down * NUDGE_PIXELS),
    },
  ]);
  const zoom = (factor: number) => () => view.moveTo({ zoom: view.camera(true).zoom * factor });
  const turn = (degrees: number) => () =>
    view.moveTo({ rotation: (view.camera(true).rotation + degrees + 360) % 360 });
  return [
    { key: "Shift+0", does: "Whole slide", run: () => view.frame(view.home) },
    ...MAGNIFICATIONS.map((power, index) => ({
      key: `Shift+${index + 1}`,
      does: mpp ? `×${power}` : `${100 * zoomFor(power, null)}%`,
      run: () => view.moveTo({ zoom: zoomFor(power, mpp) }),
    })),
    { key: "+", does: "Zoom in", repeats: true, run: zoom(ZOOM_STEP) },
    { key: "=", repeats: true, run: zoom(ZOOM_STEP) },
    { key: "-", does: "Zoom out", repeats: true, run: zoom(1 / ZOOM_STEP) },
    ...pans,
    { key: ",", does: "Turn left", repeats: true, run: turn(-TURN_DEGREES) },
    { key: ".", does: "Turn right", repeats: true, run: turn(TURN_DEGREES) },
  ];
}

const NOT_YOURS = "A colleague has changed that shape since. Its history has your version.";

export function undo({ editor }: Drawing): void {
  if (editor.tool?.stepBack?.()) return editor.live.invalidate();
  if (!editor.store.undo()) say(NOT_YOURS);
}

export function redo({ editor }: Drawing): void {
  if (!editor.store.redo()) say(NOT_YOURS);
}

export function drawingBindings(
  drawing: Drawing,
  tools: ToolName[],
  choose: (tool: ToolName) => void,
): Binding[] {
  const { editor, input } = drawing;
  const ending = (end: () => void) => () => {
    end();
    input.release();
    editor.live.invalidate();
  };
  const remove = () => editor.tool?.stepBack?.() || editor.save([], editor.selected);
  const looking: Binding[] = [
    ...tools.map((name) => ({
      key: TOOLS[name].key,
      does: TOOLS[name].title,
      run: () => choose(name),
    })),
    {
      key: "h",
      does: "Hide or show shapes",
      run: () => editor.set({ isHidden: !editor.isHidden }),
    },
    {
      key: "Escape",
      does: "Drop the stroke, or deselect",
      run: ending(() => editor.tool?.cancel() || editor.select([])),
    },
  ];
  if (!editor.options.canEdit) return looking;
  return [
    ...looking,
    { key: "Enter", does: "Close the polygon", run: ending(() => editor.tool?.finish()) },
    { key: "Delete", does: "Delete the selection", run: ending(remove) },
    { key: "Backspace", run: ending(remove) },
    { key: "j", does: "Merge the selection", run: () => editor.merge() },
    { key: "Ctrl+z", does: "Undo", run: () => undo(drawing) },
    { key: "Ctrl+Shift+z", does: "Redo", run: () => redo(drawing) },
    { key: "Ctrl+y", run: () => redo(drawing) },
    {
      key: "[",
      does: "Smaller brush",
      repeats: true,
      run: () => editor.resizeBrush(1 / BRUSH_STEP),
    },
    { key: "]", does: "Larger brush", repeats: true, run: () => editor.resizeBrush(BRUSH_STEP) },
  ];
}
