import { Anchor, Button, Group, Stack, Text, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { useIdParam } from "../../shell/hooks";
import { JobProgress } from "../../shell/JobProgress";
import { Messages } from "../../shell/Messages";
import { Empty, Loaded } from "../../shell/states";
import { count, when } from "../../shell/words";
import { Corrections } from "../review/Corrections";
import { MitosisResults } from "./MitosisResults";
import { type Evaluation, evaluationQuery, groupedBy } from "./outcomes";
import { Queues, ReviewButton } from "./Queues";
import { ReviewSummary } from "./ReviewSummary";
import { SlideResults } from "./SlideResults";

export function Corrected({ names = [] }: { names?: string[] }) {
  return (
    <Messages
      color="yellow"
      title="Some labels were corrected after a model's output was seen, which can flatter the figures"
      lines={names.length ? [names.join(", ")] : []}
    />
  );
}

function Details({ evaluation }: { evaluation: Evaluation }) {
  const { result, mitosis_result, is_for_learning } = evaluation;
  const found = result ?? mitosis_result;
  const isCounted = Boolean(found?.n);
  const model = `/projects/${evaluation.project}/models/${evaluation.model}`;
  const leftOut = found?.left_out ?? [];
  return (
    <Stack>
      <Group justify="space-between" align="flex-start" wrap="nowrap">
        <div>
          <Title order={2}>
            <Anchor component={Link} to={model} inherit>
              {evaluation.model_name}
            </Anchor>{" "}
            on {evaluation.title}
          </Title>
          <Text size="sm" c="dimmed">
            {found &&
              isCounted &&
              `${count(found.n, result ? "slide" : "image")} of ${count(found.cases, "case")}. `}
            The labels are as they were on {when(evaluation.created_at)}.
            {is_for_learning &&
              " The model learnt from these slides, so there are no figures: only errors to learn from."}
          </Text>
        </div>
        {isCounted && <ReviewButton evaluation={evaluation} />}
      </Group>
      {!found && <JobProgress job={evaluation.job} />}
      <Messages
        color="orange"
        title={`${count(leftOut.length, "slide")} left out`}
        lines={[...groupedBy(leftOut, ({ reason }) => reason)].map(
          ([reason, own]) =>
            `${reason} ${count(own.length, "slide")}: ${own.map(({ name }) => name).join(", ")}`,
        )}
      />
      {found && !isCounted && (
        <Empty
          title="No slide could be counted"
          action={
            <Button component={Link} to={model}>
              Back to the model
            </Button>
          }
        >
          The reasons are above. Put them right, then evaluate the model again.
        </Empty>
      )}
      {found && isCounted && (
        <>
          {!is_for_learning && <Corrected names={found.corrected} />}
          {!is_for_learning && result && <SlideResults evaluation={evaluation} result={result} />}
          {!is_for_learning && mitosis_result && (
            <MitosisResults evaluation={evaluation} result={mitosis_result} />
          )}
          <Queues evaluation={evaluation} />
          <Corrections />
          <ReviewSummary evaluation={evaluation} />
        </>
      )}
    </Stack>
  );
}

export function EvaluationPage() {
  return (
    <Loaded query={useQuery(evaluationQuery(useIdParam("evaluationId")))}>
      {(evaluation) => <Details key={evaluation.id} evaluation={evaluation} />}
    </Loaded>
  );
}
