import { Anchor, Checkbox, Group, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api, data, inProject } from "../../api/client";
import { whileRunning } from "../../api/queries";
import { when } from "../../shell/words";
import type { Model } from "./recipes";

/** With `ticks`, inside a Checkbox.Group, they can be chosen for a comparison. */
export function Evaluations({ model, ticks }: { model: Model; ticks?: boolean }) {
  const all = useQuery({
    queryKey: ["evaluations", model.project],
    queryFn: () =>
      data(api.GET("/api/projects/{project_id}/evaluations/", inProject(model.project))),
    refetchInterval: ({ state }) => whileRunning(state.data?.map(({ job }) => job) ?? []),
  }).data;
  return (
    <Stack gap={4}>
      {all
        ?.filter((evaluation) => evaluation.model === model.id)
        .map(({ id, title, is_for_learning, job, created_at }) => (
          <Group key={id} gap="xs" wrap="nowrap">
            {ticks && (
              <Checkbox
                size="xs"
                value={String(id)}
                disabled={is_for_learning || job.state !== "done"}
                aria-label={`Compare ${model.name} on ${title}`}
              />
            )}
            <Text size="sm" c="dimmed">
              <Anchor
                component={Link}
                to={`/projects/${model.project}/models/evaluations/${id}`}
                inherit
                fw={500}
              >
                {is_for_learning ? "Errors" : "Results and errors"} on {title}
              </Anchor>{" "}
              · {when(created_at)}
              {job.state !== "done" && ` · ${job.state}`}
            </Text>
          </Group>
        ))}
    </Stack>
  );
}
