import { Button, Group, NativeSelect, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";
import { useMemo, useState } from "react";
import type { Api } from "../../api/client";
import type { Editor } from "../../drawing/Editor";
import { areaOf, isArea, isLine, sizeOf } from "../../drawing/geometry";
import { distanceToMargin, greatestExtent } from "../../drawing/measurements";
import { type Shape, detailsOf, isCompleteArea, labelOf, withDetails } from "../../drawing/shape";
import { MARGIN_LABEL } from "../../drawing/tools/strokes";
import { Facts } from "../../shell/Facts";
import { count } from "../../shell/words";
import { formatArea, formatLength } from "../../viewer/units";
import { Notes } from "./Notes";
import { Revisions } from "./Revisions";
import { sizeText } from "./shapeFacts";
import { labelOptions } from "./Toolbar";

interface Props {
  editor: Editor;
  labels: Api["LabelSpec"][];
  notes: Api["NoteEntry"][];
}

function Fields({ editor, labels, shape }: Props & { shape: Shape }) {
  const values = detailsOf(shape).fields ?? {};
  const offered = isCompleteArea(shape)
    ? []
    : (labels.find(({ name }) => name === labelOf(shape))?.fields ?? []);
  // Values from an import or an earlier label stay in sight.
  const others = Object.keys(values).filter(
    (name) => !offered.some((field) => field.name === name),
  );
  const set = (name: string, value: string) => {
    // The shape as it is now: a text field is left, and saves, only after the next stroke began.
    const current = editor.store.get(shape.id);
    if (!current || value === (values[name] ?? "")) return;
    const entries = Object.entries({ ...detailsOf(current).fields, [name]: value });
    const fields = Object.fromEntries(entries.filter(([, text]) => text));
    editor.store.commit(new Map([[shape.id, withDetails(current, { fields })]]));
  };
  return (
    <SimpleGrid cols={2} spacing={6} verticalSpacing={4}>
      {[...offered, ...others.map((name) => ({ name, options: [] }))].map(({ name, options }) => {
        const value = values[name] ?? "";
        const look = { label: name, size: "xs", disabled: !editor.options.canEdit };
        return options.length ? (
          <NativeSelect
            key={name}
            {...look}
            data={[...new Set(["", ...options, value])]}
            value={value}
            onChange={(event) => {
              set(name, event.target.value);
              // With the focus still here, the next tool's key would pick an option.
              event.target.blur();
            }}
          />
        ) : (
          <TextInput
            key={`${name}/${value}`}
            {...look}
            maxLength={1000}
            defaultValue={value}
            onBlur={(event) => set(name, event.target.value)}
            onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
          />
        );
      })}
    </SimpleGrid>
  );
}

function Measurements({ editor, shape }: { editor: Editor; shape: Shape }) {
  const { mpp } = editor.options;
  const { shapes } = editor.store;
  const { geometry } = shape;
  const toMargin = useMemo(() => {
    const margins =
      labelOf(shape) === MARGIN_LABEL || isCompleteArea(shape) || isLine(shape.geometry)
        ? []
        : shapes.filter((s) => labelOf(s) === MARGIN_LABEL && !isCompleteArea(s));
    return Math.min(...margins.map((margin) => distanceToMargin(shape.geometry, margin.geometry)));
  }, [shape, shapes]);
  const { author, origin, verified, votes, proposed_by } = detailsOf(shape);
  return (
    <Facts
      rows={[
        ["Name", shape.properties.name],
        ["Area", isArea(geometry) && formatArea(sizeOf(areaOf(geometry)), mpp)],
        ["Greatest extent", isArea(geometry) && formatLength(greatestExtent(geometry), mpp)],
        ["Size", !isArea(geometry) && sizeText(shape, mpp)],
        [
          "To the margin",
          Number.isFinite(toMargin) && (toMargin ? formatLength(toMargin, mpp) : "reaches it"),
        ],
        [origin === "imported" ? "Imported by" : "Author", author],
        ["Proposed by", proposed_by && `the model ${proposed_by}`],
        ["State", verified ? "verified" : "not verified"],
        ["Votes", votes?.map(({ rater, label }) => `${rater}: ${label}`).join(", ")],
      ]}
    />
  );
}

export function ShapeDetails(props: Props) {
  const { editor, labels, notes } = props;
  const { selected, options } = editor;
  const [showsHistory, setShowsHistory] = useState(false);
  const [shape] = selected;
  if (!shape) return null;
  const isOne = selected.length === 1;
  const label = selected.every((each) => labelOf(each) === labelOf(shape)) ? labelOf(shape) : null;
  const button = (text: string, onClick: () => void, disabled = !options.canEdit) => (
    <Button size="compact-xs" variant="default" disabled={disabled} onClick={onClick}>
      {text}
    </Button>
  );
  return (
    <Stack gap={8} role="group" aria-label="Selected shape">
      {!isOne && <Text size="sm">{count(selected.length, "shape")} selected</Text>}
      <NativeSelect
        aria-label="Label of the shape"
        size="xs"
        disabled={!options.canEdit}
        data={[{ value: "", label: isOne ? "No label" : "Set a label" }, ...labelOptions(labels)]}
        value={label ?? ""}
        onChange={(event) => {
          editor.relabel(event.target.value || null);
          event.target.blur();
        }}
      />
      {isOne && <Measurements editor={editor} shape={shape} />}
      {isOne && <Fields key={shape.id} {...props} shape={shape} />}
      <Group gap={6}>
        {!isOne && button("Merge", () => editor.merge())}
        {button("Delete", () => editor.save([], selected))}
        {isOne &&
          button(
            showsHistory ? "Hide history" : "History",
            () => setShowsHistory(!showsHistory),
            false,
          )}
      </Group>
      {isOne && showsHistory && (
        <Revisions key={`history ${shape.id}`} editor={editor} shape={shape.id} />
      )}
      {isOne && <Notes key={`notes ${shape.id}`} editor={editor} notes={notes} shape={shape.id} />}
    </Stack>
  );
}
