import { Anchor, Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api, data, inProject } from "../../api/client";
import { regionUrl, useAction } from "../../api/queries";
import { referenceOf } from "../evaluation/outcomes";
import { hasRole, useProject } from "../projects/roles";
import { tileParam } from "../viewer/address";

const SIDE = 96;

/** Labels that a reviewer would change, for another to verify. */
export function Corrections() {
  const project = useProject();
  const waiting = useQuery({
    queryKey: ["corrections", project.id],
    queryFn: () => data(api.GET("/api/projects/{project_id}/corrections/", inProject(project.id))),
  }).data;
  const decide = useAction(([correction_id, is_right]: [number, boolean]) =>
    api.POST("/api/corrections/{correction_id}/", {
      params: { path: { correction_id } },
      body: { is_right },
    }),
  );
  if (!waiting?.length) return null;
  return (
    <Paper withBorder p="md" component="section" aria-label="Corrections">
      <Title order={3}>Corrections that wait for verification</Title>
      <Text size="sm" c="dimmed" mb="xs">
        A label changes only once it is verified. Earlier evaluations stay as they are.
      </Text>
      <Stack gap="xs" mah={440} style={{ overflowY: "auto" }}>
        {waiting.map(({ id, item, label, proposed_by, comment, may_decide }) => (
          <Group key={id} wrap="nowrap">
            <img
              className="thumbnail"
              loading="lazy"
              width={SIDE}
              height={SIDE}
              alt=""
              src={regionUrl(item.slide, item.boxes[0]!, 336)}
            />
            <Text size="sm" flex={1}>
              <Anchor
                component={Link}
                to={`/slides/${item.slide}?tile=${tileParam(item.boxes[0]!)}`}
                target="_blank"
                inherit
                fw={600}
              >
                {item.name}
              </Anchor>
              : {proposed_by} would change “{referenceOf(item)}” to <b>{label}</b>. {comment}
            </Text>
            {may_decide ? (
              <Group gap="xs" flex="none">
                <Button
                  size="xs"
                  variant="default"
                  disabled={decide.isPending}
                  onClick={() => decide.mutate([id, false])}
                >
                  Reject
                </Button>
                <Button
                  size="xs"
                  disabled={decide.isPending}
                  onClick={() => decide.mutate([id, true])}
                >
                  Verify
                </Button>
              </Group>
            ) : (
              <Text size="xs" c="dimmed">
                Waits for {hasRole(project, "reviewer") ? "another" : "a"} reviewer
              </Text>
            )}
          </Group>
        ))}
      </Stack>
    </Paper>
  );
}
