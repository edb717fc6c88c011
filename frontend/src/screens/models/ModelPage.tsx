import { Alert, Anchor, Badge, Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { Link, useSearchParams } from "react-router";
import { api, data, ofModel } from "../../api/client";
import { isUnfinished, whileRunning } from "../../api/queries";
import { useIdParam } from "../../shell/hooks";
import { JobProgress, problemsOf, useJob } from "../../shell/JobProgress";
import { Messages } from "../../shell/Messages";
import { Loaded } from "../../shell/states";
import { count } from "../../shell/words";
import { comparisonOf } from "../evaluation/outcomes";
import { Card } from "./Card";
import { Evaluations } from "./Evaluations";
import { LossChart } from "./LossChart";
import { ModelActions } from "./ModelActions";
import type { Model } from "./recipes";
import { Tiles } from "./Tiles";

interface Ending {
  scored?: number;
  evaluations?: number[];
  not_compared_because?: string;
}

function Losses({ model }: { model: Model }) {
  const stages = useMemo(
    () =>
      [...Map.groupBy(model.history, ({ stage }) => stage ?? "")].filter(
        ([name]) => name !== "heads",
      ),
    [model.history],
  );
  const heads = model.history.find(({ stage }) => stage === "heads");
  return (
    <Paper withBorder p="md">
      <Title order={3} mb="xs">
        Loss
      </Title>
      {stages.map(([stage, history]) => (
        <div key={stage}>
          {stage && <Text size="sm">Then the {stage}:</Text>}
          <LossChart history={history} />
        </div>
      ))}
      <Text c="dimmed" size="sm">
        {heads
          ? `With its heads fitted, the log loss is ${heads.training_loss.toFixed(3)} on the training slides and ${heads.validation_loss.toFixed(3)} on the validation slides.`
          : !stages.length && "The curves begin after the first epoch."}
      </Text>
    </Paper>
  );
}

function NextWork({ model }: { model: Model }) {
  const unsure = useQuery({
    queryKey: ["least-sure", model.id],
    queryFn: () => data(api.GET("/api/models/{model_id}/least-sure/", ofModel(model.id))),
  }).data;
  const isTumour = model.family === "tumour";
  const tiles = unsure?.map(({ slide, name, box, score, lesion, layer }) => ({
    slide,
    box,
    caption: `${score.toFixed(2)} ${name}`,
    layer: isTumour ? `layer=${model.id}-${encodeURIComponent(lesion)}` : `detections=${layer}`,
  }));
  return (
    <Tiles title="Label these next" tiles={tiles ?? []}>
      The unlabelled {isTumour ? "slides" : "figures"} that the model is least sure of.
    </Tiles>
  );
}

function Details({ model }: { model: Model }) {
  const [params, setParams] = useSearchParams();
  const running = useJob(Number(params.get("job")) || null);
  const ending = (model.job.result ?? {}) as Ending;
  const scoring = running ?? model.job;
  const { scored } = (scoring.result ?? {}) as Ending;
  const isTumour = model.family === "tumour";
  const mined = model.mined.map((each) => ({
    ...each,
    caption: `${isTumour ? each.label : "score"} ${each.score.toFixed(2)}`,
  }));
  return (
    <Stack>
      <Group gap="xs">
        <Title order={2}>{model.name}</Title>
        <Badge color="gray" mr="auto">
          {model.recipe}
        </Badge>
        <ModelActions
          model={model}
          isRunning={Boolean(running && isUnfinished(running))}
          onRun={(job) => setParams({ job: String(job) }, { replace: true })}
        />
      </Group>
      <JobProgress job={model.job} />
      <JobProgress job={running} />
      {scored !== undefined && (
        <Messages
          color={problemsOf(scoring).length ? "orange" : "teal"}
          lines={[
            `Scored ${count(scored, "slide")}. Open one, and switch the model on under ${isTumour ? "Model" : "Mitoses"}.`,
            ...problemsOf(scoring),
          ]}
        />
      )}
      {model.parent && ending.evaluations?.length === 2 && (
        <Alert color="teal" py="xs">
          <Anchor
            component={Link}
            to={comparisonOf(model.project, ending.evaluations)}
            inherit
            fw={600}
          >
            Compare with {model.card?.began_with}
          </Anchor>{" "}
          on the test slides.
        </Alert>
      )}
      {ending.not_compared_because && (
        <Messages color="orange" lines={[`It was not compared. ${ending.not_compared_because}`]} />
      )}
      <Evaluations model={model} />
      <SimpleGrid cols={{ base: 1, md: 2 }}>
        {model.has_weights && <Losses model={model} />}
        <Paper withBorder p="md">
          <Title order={3} mb="xs">
            Model card
          </Title>
          <Card model={model} />
        </Paper>
      </SimpleGrid>
      <Tiles title={isTumour ? "Mined tiles" : "Mined false positives"} tiles={mined}>
        {isTumour
          ? "The highest tiles of some training slides, which it learns from with their slide's diagnosis."
          : "What it last took for mitoses in completely labelled areas. A real one here is a missing mark."}
      </Tiles>
      {model.card && <NextWork model={model} />}
    </Stack>
  );
}

export function ModelPage() {
  const id = useIdParam("modelId");
  const model = useQuery({
    queryKey: ["model", id],
    queryFn: () => data(api.GET("/api/models/{model_id}/", ofModel(id))),
    refetchInterval: ({ state }) => whileRunning([state.data?.job]),
  });
  useJob(model.data?.job.id ?? null);
  return <Loaded query={model}>{(found) => <Details key={id} model={found} />}</Loaded>;
}
