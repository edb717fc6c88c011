import {
  Alert,
  Anchor,
  Button,
  Divider,
  Group,
  SegmentedControl,
  Stack,
  Switch,
  Text,
} from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { type Api, api, data, ofModel } from "../../api/client";
import { isUnfinished, modelsQuery, useAction } from "../../api/queries";
import { Facts } from "../../shell/Facts";
import { JobProgress, problemsOf, useJob } from "../../shell/JobProgress";
import { Messages } from "../../shell/Messages";
import { Loaded } from "../../shell/states";
import { isTumourModel } from "../models/recipes";
import { type Project, hasRole } from "../projects/roles";
import { LabelledSlider } from "./Display";
import { type LayerChoice, lesionOf, thresholdOf, useLayers } from "./layers";
import type { HotSpots } from "./useHotSpots";

interface Props {
  slide: Api["SlideDetail"];
  project: Project;
  choice: LayerChoice;
  onChoice(change: Partial<LayerChoice>): void;
  hotSpots: HotSpots;
}

export function SeenCase() {
  return (
    <Alert color="orange" p="xs" fz="xs">
      The model learnt from this case, so its result here flatters it.
    </Alert>
  );
}

function LayerControls({
  layer,
  choice,
  onChoice,
  hotSpots,
  project,
}: Props & { layer: Api["LayerSummary"] }) {
  if (layer.status === "no_tissue")
    return <Text size="sm">The model found no tissue on this slide, so it makes no call.</Text>;
  const score = (name: string) => (
    <>
      {layer.scores[name]!.toFixed(3)}{" "}
      <Text span size="xs" c="dimmed">
        threshold {layer.thresholds[name]!.toFixed(3)}
      </Text>
    </>
  );
  return (
    <>
      {layer.trained_on_case && <SeenCase />}
      <Facts
        rows={[
          ["Model's call", <b key="call">{layer.call}</b>],
          ...layer.lesions.map((name): [string, ReactNode] => [name, score(name)]),
          ...Object.entries(layer.scores)
            .filter(([name]) => !layer.lesions.includes(name))
            .map(([name, value]): [string, ReactNode] => [name, value.toFixed(3)]),
        ]}
      />
      {layer.has_heatmap ? (
        <>
          <SegmentedControl
            aria-label="Class"
            size="xs"
            data={layer.lesions}
            value={lesionOf(choice, layer.lesions)}
            onChange={(lesion) => onChoice({ lesion })}
          />
          <LabelledSlider
            title={`Hide below ${thresholdOf(choice, layer).toFixed(2)}`}
            value={thresholdOf(choice, layer)}
            range={[0, 1, 0.01]}
            onChange={(threshold) => onChoice({ threshold })}
          />
          <LabelledSlider
            title={`Opacity ${Math.round(100 * choice.opacity)}%`}
            value={choice.opacity}
            range={[0, 1, 0.05]}
            onChange={(opacity) => onChoice({ opacity })}
          />
          <Text size="xs" c="dimmed" role="status" aria-label="Hot spots">
            {hotSpots.position}
          </Text>
          <Button size="xs" variant="default" onClick={() => hotSpots.step(1)}>
            Next hot spot (T)
          </Button>
          {hasRole(project, "annotator") && (
            <Button size="xs" variant="default" onClick={hotSpots.outline}>
              Outline this hot region (A)
            </Button>
          )}
        </>
      ) : (
        <Text size="xs" c="dimmed">
          These scores came without a heatmap.
        </Text>
      )}
    </>
  );
}

function ModelEntry(props: Props & { model: Api["ModelDetail"] }) {
  const { model, slide, project, choice, onChoice } = props;
  const layer = useLayers(slide.id).data?.find((each) => each.model === model.id);
  const run = useAction(
    () =>
      data(
        api.POST("/api/models/{model_id}/predict/", {
          ...ofModel(model.id),
          body: { slides: [slide.id] },
        }),
      ),
    {
      onSuccess: () => onChoice({ model: model.id }),
    },
  );
  const job = useJob(run.data?.id ?? null);
  const isShown = choice.model === model.id;
  return (
    <Stack gap={8}>
      {layer ? (
        <Switch
          label={model.name}
          fw={600}
          checked={isShown}
          onChange={() =>
            onChoice(isShown ? { model: null } : { model: model.id, lesion: layer.call ?? "" })
          }
        />
      ) : (
        <Group justify="space-between" wrap="nowrap">
          <Text size="sm" fw={600} truncate>
            {model.name}
          </Text>
          {model.has_weights ? (
            <Button
              size="compact-sm"
              flex="none"
              disabled={!hasRole(project, "annotator") || !slide.mpp}
              loading={job && isUnfinished(job)}
              onClick={() => run.mutate()}
            >
              Run on this slide
            </Button>
          ) : (
            <Text size="xs" c="dimmed" flex="none">
              Not for this slide
            </Text>
          )}
        </Group>
      )}
      <JobProgress job={job} />
      <Messages color="red" lines={problemsOf(job)} />
      {layer && isShown && <LayerControls {...props} layer={layer} />}
      <Divider />
    </Stack>
  );
}

export function ModelPanel(props: Props) {
  const { project, slide } = props;
  return (
    <Loaded query={useQuery(modelsQuery(project.id))}>
      {(models) => (
        <Stack gap="sm">
          {!slide.mpp && (
            <Text size="sm">Models need the slide's scale. An owner can set it under Slide.</Text>
          )}
          {models.filter(isTumourModel).map((model) => (
            <ModelEntry key={model.id} {...props} model={model} />
          ))}
          {!models.some(isTumourModel) && (
            <Text size="sm">
              The project has no DCIS model yet.{" "}
              <Anchor component={Link} to={`/projects/${project.id}/models`} inherit>
                Train one
              </Anchor>
              , and its heatmap appears here.
            </Text>
          )}
          <Text size="xs" c="dimmed">
            For research. A model's call is not a diagnosis.
          </Text>
        </Stack>
      )}
    </Loaded>
  );
}
