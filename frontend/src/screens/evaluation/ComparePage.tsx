import { Anchor, Paper, SimpleGrid, Stack, Table, Text, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Link, useSearchParams } from "react-router";
import { type Api, api, data } from "../../api/client";
import { Messages } from "../../shell/Messages";
import { Loaded } from "../../shell/states";
import { count } from "../../shell/words";
import { useProject } from "../projects/roles";
import { Charts } from "./Charts";
import { Corrected } from "./EvaluationPage";
import { Figure, IntervalNote } from "./Figure";

function Changes({
  title,
  changes,
  model,
}: {
  title: string;
  changes: Api["Change"][];
  model: number;
}) {
  const body = changes.map(({ slide, name, before, after }) => [
    <Anchor key={slide} component={Link} to={`/slides/${slide}?layer=${model}-`} inherit>
      {name}
    </Anchor>,
    before,
    after,
  ]);
  return (
    <Paper withBorder p="md" component="section" aria-label={title}>
      <Title order={3}>
        {title} {count(changes.length, "slide")}
      </Title>
      {changes.length > 0 && (
        <Table.ScrollContainer minWidth={0} maxHeight={360}>
          <Table verticalSpacing={3} data={{ head: ["Slide", "Before", "After"], body }} />
        </Table.ScrollContainer>
      )}
    </Paper>
  );
}

function Details({ comparison }: { comparison: Api["Comparison"] }) {
  const project = useProject();
  const [first, ...others] = comparison.models as [Api["Compared"], ...Api["Compared"][]];
  const names = new Set(
    comparison.models.flatMap(({ measures }) => measures.map(({ name }) => name)),
  );
  const cell = (measures: Api["Measure"][], wanted: string, isSigned = false) => {
    const found = measures.find(({ name }) => name === wanted);
    return found ? (
      <Figure
        figure={found.figure}
        undefinedBecause={found.undefined_because}
        isSigned={isSigned}
      />
    ) : (
      "–"
    );
  };
  const link = ({ evaluation, model_name }: Api["Compared"]) => (
    <Anchor
      component={Link}
      to={`/projects/${project.id}/models/evaluations/${evaluation}`}
      inherit
    >
      {model_name}
    </Anchor>
  );
  const head = ["Measure", link(first), ...others.flatMap((each) => [link(each), "Difference"])];
  const body = [...names].map((name) => [
    name,
    cell(first.measures, name),
    ...others.flatMap((each) => [cell(each.measures, name), cell(each.differences, name, true)]),
  ]);
  return (
    <Stack>
      <div>
        <Title order={2}>Models side by side</Title>
        <Text size="sm" c="dimmed">
          On the {count(comparison.n, "slide")} of {count(comparison.cases, "case")} that all of
          them counted, with the same labels.
        </Text>
      </div>
      <Messages
        color="orange"
        title="Left out, as not all counted them, or their labels have changed"
        lines={comparison.not_shared.length ? [comparison.not_shared.join(", ")] : []}
      />
      <Corrected names={comparison.corrected} />
      <Paper withBorder p="sm">
        <Table.ScrollContainer minWidth={0}>
          <Table aria-label="Comparison" data={{ head, body }} />
        </Table.ScrollContainer>
        <IntervalNote cases={comparison.cases}>
          {`A difference is from ${first.model_name}, on the same draws. If its interval holds 0, chance can explain it.`}
        </IntervalNote>
      </Paper>
      {others.map(({ evaluation, model, model_name, fixed, broken }) => (
        <SimpleGrid key={evaluation} cols={{ base: 1, md: 2 }}>
          <Changes title={`${model_name} does better on`} changes={fixed} model={model} />
          <Changes title={`${model_name} does worse on`} changes={broken} model={model} />
        </SimpleGrid>
      ))}
      <Charts
        project={project.id}
        evaluations={comparison.models.map(({ evaluation }) => evaluation)}
      />
    </Stack>
  );
}

export function ComparePage() {
  const evaluations = useSearchParams()[0].get("evaluations") ?? "";
  const params = { path: { project_id: useProject().id }, query: { evaluations } };
  const comparison = useQuery({
    queryKey: ["comparison", params],
    queryFn: () => data(api.GET("/api/projects/{project_id}/comparison/", { params })),
    staleTime: "static",
  });
  return <Loaded query={comparison}>{(found) => <Details comparison={found} />}</Loaded>;
}
