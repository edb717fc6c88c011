import { Badge, Button, Group, Paper, SimpleGrid, Tabs, Text } from "@mantine/core";
import { useQueries, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useSearchParams } from "react-router";
import type { Api } from "../../api/client";
import { regionUrl } from "../../api/queries";
import { Loaded } from "../../shell/states";
import {
  type Evaluation,
  QUEUES,
  groupedBy,
  queueQuery,
  queuesOf,
  reviewOf,
  standingOf,
  verdictsQuery,
  whatHappened,
} from "./outcomes";

const CARDS_AT_A_TIME = 18;

export function ItemCard({
  item,
  to,
  standing,
}: {
  item: Api["Item"];
  to: string;
  standing?: string;
}) {
  return (
    <Paper component={Link} to={to} className="card-link" withBorder p={6} pos="relative">
      <img
        className="thumbnail"
        style={{ width: "100%", aspectRatio: 1 }}
        loading="lazy"
        alt=""
        src={regionUrl(item.slide, item.boxes[0]!, 336)}
      />
      {standing && (
        <Badge pos="absolute" top={10} left={10} color="dark" variant="filled">
          {standing}
        </Badge>
      )}
      <Text size="sm" fw={600} mt={4} truncate>
        {item.name}
      </Text>
      <Text size="xs" c="dimmed">
        {whatHappened(item)}
        {item.score !== null && ` · ${item.score.toFixed(3)}`}
      </Text>
    </Paper>
  );
}

function useQueues(evaluation: Evaluation) {
  const names = queuesOf(evaluation);
  const queues = useQueries({ queries: names.map((name) => queueQuery(evaluation.id, name)) });
  const sizes = queues.map((queue) => queue.data?.total);
  return { names, queues, sizes, first: names.find((_, index) => sizes[index] !== 0) };
}

export function ReviewButton({ evaluation }: { evaluation: Evaluation }) {
  const { first } = useQueues(evaluation);
  if (!first) return null;
  return (
    <Button component={Link} to={reviewOf(evaluation.id, first)} flex="none">
      Review
    </Button>
  );
}

export function Queues({ evaluation }: { evaluation: Evaluation }) {
  const [params, setParams] = useSearchParams();
  const [shown, setShown] = useState(CARDS_AT_A_TIME);
  const { names, queues, sizes, first } = useQueues(evaluation);
  const verdicts = groupedBy(useQuery(verdictsQuery(evaluation.id)).data ?? [], ({ key }) => key);
  const current = names.find((name) => name === params.get("show")) ?? first ?? names[0]!;
  return (
    <Paper withBorder p="md">
      <Tabs value={current} onChange={(show) => setParams({ show: show! }, { replace: true })}>
        <Tabs.List>
          {names.map((name, index) => (
            <Tabs.Tab key={name} value={name}>
              {QUEUES[name].title} ({sizes[index]?.toLocaleString("en") ?? "…"})
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <Tabs.Panel value={current}>
          <Loaded query={queues[names.indexOf(current)]!}>
            {({ items, total }) => (
              <>
                <Group my="sm" justify="space-between">
                  <Text size="sm" c="dimmed">
                    {QUEUES[current][evaluation.family]}{" "}
                    {items.length
                      ? `The most confident come first; ${items.filter(({ key }) => verdicts.has(key)).length} reviewed.`
                      : "There are none."}
                    {total > items.length &&
                      ` Only the first ${items.length.toLocaleString("en")} are listed.`}
                  </Text>
                  {items.length > 0 && (
                    <Button component={Link} to={reviewOf(evaluation.id, current)}>
                      Review these
                    </Button>
                  )}
                </Group>
                <SimpleGrid cols={{ base: 2, sm: 4, md: 6 }} spacing="sm">
                  {items.slice(0, shown).map((item) => (
                    <ItemCard
                      key={item.key}
                      item={item}
                      to={reviewOf(evaluation.id, current, item.key)}
                      standing={standingOf(verdicts.get(item.key) ?? [])}
                    />
                  ))}
                </SimpleGrid>
                {items.length > shown && (
                  <Button variant="subtle" fullWidth mt="sm" onClick={() => setShown(shown * 2)}>
                    More
                  </Button>
                )}
              </>
            )}
          </Loaded>
        </Tabs.Panel>
      </Tabs>
    </Paper>
  );
}
