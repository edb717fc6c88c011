import { Textarea } from "@mantine/core";
import { queryOptions } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";
import type { Evaluation } from "../evaluation/outcomes";

const ROUTE = "/api/projects/{project_id}/causes/";

const whose = ({ project, family }: Evaluation) => ({
  params: { path: { project_id: project }, query: { family } },
});

export const causesQuery = (evaluation: Evaluation) =>
  queryOptions({
    queryKey: ["causes", whose(evaluation)],
    queryFn: async () => (await data(api.GET(ROUTE, whose(evaluation)))).names,
  });

export function CausesDialog(props: { evaluation: Evaluation; causes: string[]; onClose(): void }) {
  const [text, setText] = useState(props.causes.join("\n"));
  const names = text.split("\n").filter((name) => name.trim());
  return (
    <FormDialog
      title={`The project's causes for ${props.evaluation.family} models`}
      submitLabel="Save"
      submit={() => api.PUT(ROUTE, { ...whose(props.evaluation), body: { names } })}
      onClose={props.onClose}
    >
      <Textarea
        label="One on each line"
        description="The first nine get the keys 1 to 9. Verdicts keep the cause that they were given."
        rows={12}
        value={text}
        onChange={(event) => setText(event.target.value)}
        data-autofocus
      />
    </FormDialog>
  );
}
