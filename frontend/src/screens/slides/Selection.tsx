import { Button, Group, Paper, Text } from "@mantine/core";
import { useState } from "react";
import { type Api, api, inProject } from "../../api/client";
import { useAction } from "../../api/queries";
import { FormDialog } from "../../shell/FormDialog";
import { count } from "../../shell/words";
import { RunDialog } from "../models/RunDialog";
import { TrainDialog } from "../models/TrainDialog";
import { useProject } from "../projects/roles";
import { BulkEdit, EDITS, type Edit } from "./BulkEdit";

/** What can be done to the ticked slides. */
export function Selection(props: { slides: number[]; isBin: boolean; onClear(): void }) {
  const { slides, isBin, onClear } = props;
  const project = useProject();
  const [field, setField] = useState<Edit | null>(null);
  const [isDeleting, setDeleting] = useState(false);
  const [use, setUse] = useState<"train" | "run" | null>(null);
  const bin = (action: Api["BinActionRequest"]["action"]) =>
    api.POST("/api/projects/{project_id}/slides/bin/", {
      ...inProject(project.id),
      body: { slides, action },
    });
  const move = useAction(bin, { onSuccess: onClear });
  const button = (text: string, onClick: () => void) => (
    <Button key={text} size="compact-sm" variant="default" onClick={onClick}>
      {text}
    </Button>
  );
  return (
    <Paper
      withBorder
      shadow="md"
      p="xs"
      bg="violet.0"
      pos="sticky"
      bottom={12}
      style={{ zIndex: 5 }}
    >
      <Group gap={6}>
        <Text size="sm" fw={600} px="xs">
          {count(slides.length, "slide")}
        </Text>
        {isBin ? (
          <>
            {button("Put back", () => move.mutate("restore"))}
            {button("Delete for good", () => setDeleting(true))}
          </>
        ) : (
          <>
            {Object.entries(EDITS).map(([name, title]) =>
              button(title, () => setField(name as Edit)),
            )}
            {button("Train…", () => setUse("train"))}
            {button("Run or evaluate…", () => setUse("run"))}
            {button("Move to bin", () => move.mutate("bin"))}
          </>
        )}
        <Button size="compact-sm" variant="subtle" ml="auto" onClick={onClear}>
          Untick all
        </Button>
      </Group>
      {field && (
        <BulkEdit
          projectId={project.id}
          slides={slides}
          field={field}
          onClose={() => setField(null)}
        />
      )}
      {use === "train" && <TrainDialog slides={slides} onClose={() => setUse(null)} />}
      {use === "run" && <RunDialog slides={slides} onClose={() => setUse(null)} />}
      {isDeleting && (
        <FormDialog
          title={`Delete ${count(slides.length, "slide")} for good?`}
          submitLabel="Delete for good"
          isDangerous
          submit={() => bin("delete")}
          onDone={onClear}
          onClose={() => setDeleting(false)}
        >
          <Text size="sm">
            All their outlines and comments go too, and so do the uploaded files. Files that were
            registered in place stay on the server. This cannot be undone.
          </Text>
        </FormDialog>
      )}
    </Paper>
  );
}
