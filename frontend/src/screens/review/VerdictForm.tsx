import { Anchor, Button, Group, Kbd, NativeSelect, Stack, Text, Textarea } from "@mantine/core";
import { type RefObject, useState } from "react";
import { type Evaluation, FINDINGS } from "../evaluation/outcomes";
import { CausesDialog } from "./CausesDialog";
import type { Draft, Said } from "./useVerdicts";

export const FINDING_KEYS = {
  "model-wrong": "m",
  "reference-wrong": "r",
  "cannot-tell": "u",
} as const;

interface Props {
  evaluation: Evaluation;
  causes: string[];
  /** What the reference can be corrected to. */
  labels: string[];
  draft: Draft;
  given: Said | undefined;
  comment: RefObject<HTMLTextAreaElement | null>;
  onChange(change: Partial<Draft>): void;
  onCommentDone(): void;
  onVerdict(finding: Said["finding"]): void;
}

export function VerdictForm({
  causes,
  labels,
  draft,
  given,
  comment,
  onChange,
  onVerdict,
  ...props
}: Props) {
  const [isEditing, setEditing] = useState(false);
  const offered = draft.cause && !causes.includes(draft.cause) ? [...causes, draft.cause] : causes;
  return (
    <Stack gap="xs">
      <Text size="xs" c="dimmed">
        Cause, if you see one ·{" "}
        <Anchor component="button" inherit onClick={() => setEditing(true)}>
          edit the list
        </Anchor>
      </Text>
      <Group gap={4} role="group" aria-label="Cause">
        {offered.map((cause, index) => (
          <Button
            key={cause}
            size="compact-xs"
            fw={400}
            variant={cause === draft.cause ? "filled" : "default"}
            aria-pressed={cause === draft.cause}
            onClick={() => onChange({ cause: cause === draft.cause ? "" : cause })}
          >
            {index < 9 && `${index + 1} `}
            {cause}
          </Button>
        ))}
      </Group>
      <Textarea
        ref={comment}
        size="xs"
        aria-label="Comment"
        placeholder="Comment (C)"
        maxLength={5000}
        value={draft.comment}
        onChange={(event) => onChange({ comment: event.target.value })}
        onBlur={props.onCommentDone}
        onKeyDown={(event) => {
          if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
          event.preventDefault();
          event.currentTarget.blur();
        }}
      />
      {Object.entries(FINDING_KEYS).map(([finding, key]) => (
        <Button
          key={finding}
          variant={given?.finding === finding ? "filled" : "light"}
          aria-pressed={given?.finding === finding}
          justify="space-between"
          rightSection={<Kbd aria-hidden>{key.toUpperCase()}</Kbd>}
          onClick={() => onVerdict(finding as Said["finding"])}
        >
          {FINDINGS[finding]}
        </Button>
      ))}
      <NativeSelect
        size="xs"
        label="If the reference is wrong, it should be"
        data={[{ value: "", label: "Choose…", disabled: true }, ...labels]}
        value={draft.label}
        onChange={(event) => {
          onChange({ label: event.target.value });
          event.target.blur();
        }}
      />
      {draft.comment !== (given?.comment ?? "") && (
        <Text size="xs" c="dimmed">
          Your comment stays in this browser until{" "}
          {given ? "you leave its box" : "you give a verdict"}.
        </Text>
      )}
      {isEditing && (
        <CausesDialog
          evaluation={props.evaluation}
          causes={causes}
          onClose={() => setEditing(false)}
        />
      )}
    </Stack>
  );
}
