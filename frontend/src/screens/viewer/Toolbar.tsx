import {
  Divider,
  Group,
  NativeSelect,
  SegmentedControl,
  Stack,
  Switch,
  Text,
  ColorSwatch,
} from "@mantine/core";
import {
  type Icon,
  IconArrowBackUp,
  IconArrowForwardUp,
  IconBrush,
  IconCut,
  IconEraser,
  IconFocus,
  IconLine,
  IconOvalVertical,
  IconPencil,
  IconPointer,
  IconPolygon,
  IconRectangle,
  IconRulerMeasure,
  IconSquareCheck,
  IconVectorSpline,
  IconWand,
} from "@tabler/icons-react";
import type { Api } from "../../api/client";
import { TOOLS, type ToolName } from "../../drawing/tools";
import { useSignal } from "../../shell/hooks";
import { IconButton } from "../../shell/IconButton";
import { redo, undo } from "./bindings";
import type { Drawing, DrawingChoices } from "./useEditor";

const ICONS: Record<ToolName, Icon> = {
  select: IconPointer,
  freeHand: IconPencil,
  polygon: IconPolygon,
  brush: IconBrush,
  eraser: IconEraser,
  wand: IconWand,
  rectangle: IconRectangle,
  ellipse: IconOvalVertical,
  redraw: IconVectorSpline,
  knife: IconCut,
  mark: IconFocus,
  ruler: IconRulerMeasure,
  margin: IconLine,
  completeArea: IconSquareCheck,
};
const COMBINING: ToolName[] = ["freeHand", "polygon", "wand", "rectangle", "ellipse"];
const LABELLING: ToolName[] = [...COMBINING, "brush", "mark", "completeArea"];
const COMBINE_OPTIONS = [
  { value: "new", label: "New" },
  { value: "add", label: "Add" },
  { value: "cut", label: "Cut" },
];

interface Props {
  choices: DrawingChoices;
  onChange(change: Partial<DrawingChoices>): void;
}

function History({ drawing }: { drawing: Drawing }) {
  const { store } = drawing.editor;
  useSignal(store.changed);
  return (
    <>
      <Divider my={4} />
      <IconButton
        title="Undo"
        shortcut="Ctrl+z"
        tip="right"
        icon={IconArrowBackUp}
        disabled={!store.canUndo}
        onClick={() => undo(drawing)}
      />
      <IconButton
        title="Redo"
        shortcut="Ctrl+Shift+z"
        tip="right"
        icon={IconArrowForwardUp}
        disabled={!store.canRedo}
        onClick={() => redo(drawing)}
      />
    </>
  );
}

export function Toolbar({
  tools,
  drawing,
  choices,
  onChange,
}: Props & { tools: ToolName[]; drawing: Drawing | null }) {
  return (
    <Stack
      className="side"
      gap={2}
      p={5}
      w={46}
      role="toolbar"
      aria-label="Tools"
      aria-orientation="vertical"
    >
      {tools.map((tool) => (
        <IconButton
          key={tool}
          title={TOOLS[tool].title}
          shortcut={TOOLS[tool].key}
          tip="right"
          icon={ICONS[tool]}
          pressed={tool === choices.tool}
          onClick={() => onChange({ tool })}
        />
      ))}
      {drawing?.editor.options.canEdit && <History drawing={drawing} />}
    </Stack>
  );
}

export const labelOptions = (labels: Api["LabelSpec"][]) =>
  labels.map(({ name, key }) => ({ value: name, label: key ? `${name}  (${key})` : name }));

/** The current tool's choices, and a line on how to use it. */
export function ToolOptions({ labels, choices, onChange }: Props & { labels: Api["LabelSpec"][] }) {
  const { tool, label, combine, fingerDraws } = choices;
  if (tool === "select") return null;
  const colour = labels.find(({ name }) => name === label)?.colour ?? "black";
  return (
    <Group className="floating pane-options" p={5} pr="sm" gap="xs">
      {LABELLING.includes(tool) && (
        <NativeSelect
          aria-label="Label to draw"
          size="xs"
          leftSection={<ColorSwatch color={colour} size={14} />}
          leftSectionPointerEvents="none"
          data={labelOptions(labels)}
          value={label ?? ""}
          onChange={(event) => {
            onChange({ label: event.target.value });
            event.target.blur();
          }}
        />
      )}
      {COMBINING.includes(tool) && (
        <SegmentedControl
          aria-label="What a stroke does"
          size="xs"
          data={COMBINE_OPTIONS}
          value={combine}
          onChange={(value) => onChange({ combine: value as DrawingChoices["combine"] })}
        />
      )}
      {navigator.maxTouchPoints > 0 && (
        <Switch
          size="xs"
          label="Finger draws"
          checked={fingerDraws}
          onChange={() => onChange({ fingerDraws: !fingerDraws })}
        />
      )}
      <Text size="xs" c="dimmed" pl={4}>
        {TOOLS[tool].hint}
      </Text>
    </Group>
  );
}
