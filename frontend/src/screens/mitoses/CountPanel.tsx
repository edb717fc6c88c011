import { Anchor, Button, Checkbox, Group, Paper, Stack, Table, Text } from "@mantine/core";
import { useState } from "react";
import type { Api } from "../../api/client";
import { Loaded } from "../../shell/states";
import { count as counted } from "../../shell/words";
import { type Project, hasRole } from "../projects/roles";
import { ScoreRuleDialog } from "./ScoreRuleDialog";
import type { Mitoses } from "./useMitoses";

function Figures({ count }: { count: Api["CountResult"] }) {
  const sides = [count.confirmed, count.unconfirmed];
  const kinds = new Set(sides.flatMap((side) => Object.keys(side.by_kind)));
  const ratio = ({ ratio: value, ratio_low, ratio_high, no_ratio_because }: Api["Figures"]) => (
    <>
      {value?.toFixed(2)}
      <Text fz={11} c="dimmed">
        {no_ratio_because || `${ratio_low?.toFixed(2)} to ${ratio_high?.toFixed(2)}`}
      </Text>
    </>
  );
  const body = [
    ["Mitoses", ...sides.map((side, index) => <b key={index}>{side.count}</b>)],
    ["Per mm²", ...sides.map((side) => side.per_mm2?.toFixed(1) ?? "–")],
    ...[...kinds].map((kind) => [
      kind === "mitosis" ? "no subtype" : kind,
      ...sides.map((side) => side.by_kind[kind] ?? 0),
    ]),
    ["Atypical to normal, 95%", ...sides.map(ratio)],
  ];
  return (
    <Table
      aria-label="Mitotic count"
      fz="xs"
      layout="fixed"
      verticalSpacing={2}
      horizontalSpacing={2}
      data={{ head: ["Figures", "Confirmed", "Unconfirmed"], body }}
    />
  );
}

export function CountPanel({ project, mitoses }: { project: Project; mitoses: Mitoses }) {
  const { counting, threshold, layer } = mitoses;
  const [isEditingRule, setEditingRule] = useState(false);
  const canChange = hasRole(project, "annotator");
  const canPlace = canChange && layer && layer.scope !== "marks";
  const button = (text: string, onClick: () => void) => (
    <Button size="compact-xs" variant="default" onClick={onClick}>
      {text}
    </Button>
  );
  if (!counting.isShown) {
    return (
      <Button size="xs" onClick={counting.show}>
        {mitoses.hasPlacedCount ? "Show the placed count" : "Count in the busiest 2 mm²"}
      </Button>
    );
  }
  const details = (count: Api["CountResult"]) => (
    <Stack gap={6} aria-busy={counting.isBehind} opacity={counting.isBehind ? 0.5 : 1}>
      <Text size="xs">
        {count.mm2.toFixed(2)} mm² of tissue in {counted(count.fields.length, "field")}
        {count.is_in_invasive_outlines && ", inside the invasive outlines"}.{" "}
        {count.placed_by ? `Placed by ${count.placed_by}.` : "The busiest place."}{" "}
        {count.layer !== layer?.id &&
          `Its detections are those of ${count.model_name || "a deleted model"}. `}
        <b>{count.short_of_area}</b>
      </Text>
      <Figures count={count} />
      {count.layer === layer?.id && count.threshold !== threshold && (
        <Text size="xs" c="dimmed">
          Unconfirmed figures count from a score of {count.threshold.toFixed(2)}.{" "}
          {canPlace && (
            <Anchor component="button" inherit onClick={counting.takeThreshold}>
              Use {threshold.toFixed(2)}
            </Anchor>
          )}
        </Text>
      )}
      {!count.is_in_invasive_outlines && (
        <Checkbox
          size="xs"
          label="This field is invasive carcinoma"
          disabled={!canChange || !count.layer || !count.fields.length}
          checked={count.is_called_invasive}
          onChange={(event) => counting.callInvasive(event.target.checked)}
        />
      )}
      <Paper withBorder p={6} role="status" aria-label="Nottingham score">
        <Text size="sm" fw={600}>
          {count.score ? `Nottingham mitotic score ${count.score}` : "No Nottingham score"}
        </Text>
        <Text size="xs">{count.no_score_because}</Text>
        <Text size="xs" c="dimmed">
          {count.rule}{" "}
          {hasRole(project, "owner") && (
            <Anchor component="button" inherit onClick={() => setEditingRule(true)}>
              Change
            </Anchor>
          )}
        </Text>
      </Paper>
      <Group gap={4}>
        {button("Show", counting.goToFields)}
        {layer && count.layer && button("Check its figures", mitoses.openFieldGallery)}
        {canPlace && button("Move here (K)", counting.moveHere)}
        {canPlace && button("Add a field (Shift+K)", counting.addHere)}
        {canPlace && button("Find the busiest", counting.findHotSpot)}
      </Group>
      {canPlace && (
        <Text size="xs" c="dimmed">
          “Here” is the middle of the view. Several fields share the 2 mm².
        </Text>
      )}
    </Stack>
  );
  return (
    <>
      <Loaded query={counting.query}>{(count) => count && details(count)}</Loaded>
      {isEditingRule && (
        <ScoreRuleDialog projectId={project.id} onClose={() => setEditingRule(false)} />
      )}
    </>
  );
}
