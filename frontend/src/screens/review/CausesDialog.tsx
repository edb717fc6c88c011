import { Textarea } from "@mantine/core";
import { queryOptions } from "@tanstack/react-query";
import { useState } from "react";
import { api, data, inProject } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";

const ROUTE = "/api/projects/{project_id}/causes/";

export const causesQuery = (project: number) =>
  queryOptions({
    queryKey: ["causes", project],
    queryFn: async () => (await data(api.GET(ROUTE, inProject(project)))).names,
  });

export function CausesDialog(props: { project: number; causes: string[]; onClose(): void }) {
  const [text, setText] = useState(props.causes.join("\n"));
  const names = text.split("\n").filter((name) => name.trim());
  return (
    <FormDialog
      title="The project's causes"
      submitLabel="Save"
      submit={() => api.PUT(ROUTE, { ...inProject(props.project), body: { names } })}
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
