import { Badge, Button, Group, Paper, SimpleGrid, Tabs, Text } from "@mantine/core";
import { useQueries, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useSearchParams } from "react-router";
import type { Api } from "../../api/client";
import { regionUrl } from "../../api/queries";
import { Loaded } from "../../shell/states";
import {
  type Evaluation,
  FINDINGS,
  QUEUES,
  queueQuery,
  queuesOf,
  reviewOf,
  verdictsQuery,
  whatHappened,
} from "./outcomes";

const CARDS_AT_A_TIME = 18;
const MOST_LISTED = 2000;

export function ItemCard({
  item,
  to,
  finding,
}: {
  item: Api["Item"];
  to: string;
  finding?: string;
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
      {finding && (
        <Badge pos="absolute" top={10} left={10} color="dark" variant="filled">
          {FINDINGS[finding]}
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

export function Queues({ evaluation }: { evaluation: Evaluation }) {
  const [params, setParams] = useSearchParams();
  const [shown, setShown] = useState(CARDS_AT_A_TIME);
  const names = queuesOf(evaluation);
  const queues = useQueries({ queries: names.map((name) => queueQuery(evaluation.id, name)) });
  const verdicts = useQuery(verdictsQuery(evaluation.id)).data;
  const findings = new Map(verdicts?.map(({ key, finding }) => [key, finding]));
  const sizes = queues.map((queue) => queue.data?.items.length);
  const current =
    names.find((name) => name === params.get("show")) ??
    names.find((_, index) => sizes[index] !== 0) ??
    names[0]!;
  const isCut = (size?: number) => evaluation.family === "mitosis" && size === MOST_LISTED;
  return (
    <Paper withBorder p="md">
      <Tabs value={current} onChange={(show) => setParams({ show: show! }, { replace: true })}>
        <Tabs.List>
          {names.map((name, index) => (
            <Tabs.Tab key={name} value={name}>
              {QUEUES[name].title} ({isCut(sizes[index]) && "the first "}
              {sizes[index]?.toLocaleString("en") ?? "…"})
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <Tabs.Panel value={current}>
          <Loaded query={queues[names.indexOf(current)]!}>
            {({ items }) => (
              <>
                <Group my="sm" justify="space-between">
                  <Text size="sm" c="dimmed">
                    {QUEUES[current][evaluation.family]}{" "}
                    {items.length
                      ? `The most confident come first; ${items.filter(({ key }) => findings.has(key)).length} reviewed.`
                      : "There are none."}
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
                      finding={findings.get(item.key)}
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
