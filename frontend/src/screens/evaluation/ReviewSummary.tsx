import { Anchor, Group, Paper, Table, Text, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { api, data, ofEvaluation } from "../../api/client";
import { modelsQuery, regionUrl } from "../../api/queries";
import { count } from "../../shell/words";
import { LearnAgain } from "../models/ModelActions";
import { type Evaluation, FINDINGS, QUEUES, type QueueName, reviewOf } from "./outcomes";

const EXAMPLE_SIDE = 84;

const listed = (counts: Record<string, number>, titleOf: (name: string) => string) =>
  Object.entries(counts)
    .map(([name, number]) => `${titleOf(name).toLowerCase()}: ${number}`)
    .join(", ");

export function ReviewSummary({ evaluation }: { evaluation: Evaluation }) {
  const { id } = evaluation;
  const summary = useQuery({
    queryKey: ["review-summary", id],
    queryFn: () => data(api.GET("/api/evaluations/{evaluation_id}/summary/", ofEvaluation(id))),
  }).data;
  const model = useQuery(modelsQuery(evaluation.project)).data?.find(
    (each) => each.id === evaluation.model,
  );
  if (!summary) return null;
  const { teaches } = summary;
  const corrections = listed(summary.corrections, String);
  const disputed = summary.by_finding["reviewers-disagree"];
  const file = (name: string, text: string) => (
    <Anchor inherit download href={`/api/evaluations/${id}/export/${name}`}>
      {text}
    </Anchor>
  );
  const body = summary.causes.map(({ cause, by_outcome, by_finding, examples, ...own }) => [
    <b key="cause">{cause}</b>,
    own.count,
    listed(by_outcome, (name) => QUEUES[name as QueueName].title),
    listed(by_finding, (name) => FINDINGS[name]!),
    <Group key="examples" gap={4} wrap="nowrap">
      {examples.map((item) => (
        <Link key={item.key} to={reviewOf(id, item.outcome, item.key)}>
          <img
            className="thumbnail"
            width={EXAMPLE_SIDE}
            height={EXAMPLE_SIDE}
            alt={item.name}
            src={regionUrl(item.slide, item.boxes[0]!, 336)}
          />
        </Link>
      ))}
    </Group>,
  ]);
  return (
    <Paper withBorder p="md" component="section" aria-label="Errors by cause">
      <Group justify="space-between" align="flex-start" wrap="nowrap">
        <div>
          <Title order={3}>Errors by cause</Title>
          <Text size="sm" c="dimmed">
            {summary.errors_reviewed} of {count(summary.errors, "error")} reviewed.{" "}
            {disputed && `Reviewers disagree on ${count(disputed, "item")}. `}
            {corrections && `Corrections (${corrections}). `}
            {teaches
              ? `${count(summary.hard_examples, "hard example")} for the next model.`
              : "No model learns from test or validation slides; to teach one, review its errors in the pool."}{" "}
            Save the {file("report.html", "report")} or the{" "}
            {file("verdicts.csv", "table of verdicts")}
            {summary.is_cut && ", which has only the errors that the queues list"}.
          </Text>
        </div>
        {teaches && model?.has_weights && <LearnAgain model={evaluation.model} />}
      </Group>
      {body.length > 0 && (
        <Table
          mt="xs"
          data={{ head: ["Cause", "Items", "Outcomes", "Verdicts", "Examples"], body }}
        />
      )}
    </Paper>
  );
}
