import { Text } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import type { Editor } from "../../drawing/Editor";
import type { Pointer } from "../../drawing/tools/tool";

/** The keyboard's pointer: it clicks in the middle of the view, which the arrows move. */
export function Sight({ editor }: { editor: Editor }) {
  const click = (shift: boolean) => {
    const { x, y } = editor.view.camera(true);
    const pointer: Pointer = { point: [x, y], shift, alt: false };
    if (editor.tool?.down(pointer)) editor.tool.up();
    else editor.tool?.click?.(pointer);
    editor.live.invalidate();
  };
  return (
    <button type="button" className="sight" onClick={(event) => click(event.shiftKey)}>
      <IconPlus size={28} stroke={1.2} aria-hidden />
      <Text span size="xs" bg="white" px={8} py={4} pos="absolute" left={10} bottom={56}>
        Enter clicks at the cross. Arrows move the slide, finely with Shift.
      </Text>
    </button>
  );
}
