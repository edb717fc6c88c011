import { Group, NumberInput, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data, inProject } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";

const ROUTE = "/api/projects/{project_id}/score-rule/";

export function ScoreRuleDialog({ projectId, onClose }: { projectId: number; onClose(): void }) {
  const stored = useQuery({
    queryKey: ["score-rule", projectId],
    queryFn: () => data(api.GET(ROUTE, inProject(projectId))),
  }).data;
  const [changes, setChanges] = useState<Partial<Api["Rule"]>>({});
  const rule = stored && { ...stored, ...changes };
  const input = (name: keyof Api["Rule"], label: string) => (
    <NumberInput
      label={label}
      min={1}
      allowDecimal={false}
      value={rule?.[name] ?? ""}
      onChange={(value) => setChanges({ ...changes, [name]: Number(value) })}
    />
  );
  return (
    <FormDialog
      title="The project's Nottingham limits"
      submitLabel="Save"
      isBlocked={!rule}
      submit={() => api.PUT(ROUTE, { ...inProject(projectId), body: rule! })}
      onClose={onClose}
    >
      <Group grow>
        {input("score_2_from", "Score 2 from")}
        {input("score_3_from", "Score 3 from")}
      </Group>
      <Text size="sm" c="dimmed">
        Mitoses in 2 mm². The usual 8 and 15 were fitted to published tables of field sizes; check
        them against the guideline that you follow.
      </Text>
    </FormDialog>
  );
}
