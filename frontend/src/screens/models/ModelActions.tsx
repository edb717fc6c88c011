import { Button, Group, Menu, Text } from "@mantine/core";
import { useState } from "react";
import { useNavigate } from "react-router";
import { type Api, api, data, ofModel } from "../../api/client";
import { isUnfinished, useAction } from "../../api/queries";
import { FormDialog } from "../../shell/FormDialog";
import { StudyDialog } from "../mitoses/StudyDialog";
import { hasRole, useProject } from "../projects/roles";
import { type Model, isDetector } from "./recipes";

export function LearnAgain({ model, variant }: { model: number; variant?: string }) {
  const project = useProject();
  const navigate = useNavigate();
  const start = useAction(
    () => data(api.POST("/api/models/{model_id}/learn-again/", ofModel(model))),
    {
      onSuccess: ({ id }) => navigate(`/projects/${project.id}/models/${id}`),
    },
  );
  if (!hasRole(project, "owner")) return null;
  return (
    <Button variant={variant} loading={start.isPending} onClick={() => start.mutate()}>
      Train again and compare
    </Button>
  );
}

interface Props {
  model: Model;
  isRunning: boolean;
  onRun(job: number): void;
}

export function ModelActions({ model, isRunning, onRun }: Props) {
  const project = useProject();
  const navigate = useNavigate();
  const base = `/projects/${project.id}/models`;
  const [dialog, setDialog] = useState<"delete" | "study" | null>(null);
  const own = ofModel(model.id);
  const resume = useAction(() => api.POST("/api/models/{model_id}/resume/", own));
  const run = useAction(
    () => data(api.POST("/api/models/{model_id}/predict/", { ...own, body: {} })),
    {
      onSuccess: ({ id }) => onRun(id),
    },
  );
  const evaluate = useAction(
    (body: Api["NewEvaluationRequest"]) =>
      data(api.POST("/api/models/{model_id}/evaluate/", { ...own, body })),
    { onSuccess: ({ id }) => navigate(`${base}/evaluations/${id}`) },
  );
  const [isOwner, isReviewer] = [hasRole(project, "owner"), hasRole(project, "reviewer")];
  const canRun = model.card && model.has_weights;
  const item = (isOffered: unknown, text: string, onClick: () => void) =>
    Boolean(isOffered) && <Menu.Item onClick={onClick}>{text}</Menu.Item>;
  const file = (isOffered: unknown, text: string, path: string) =>
    Boolean(isOffered) && (
      <Menu.Item component="a" href={`/api/${path}`} download>
        {text}
      </Menu.Item>
    );
  return (
    <Group gap="xs">
      {isOwner &&
        !model.card &&
        !isUnfinished(model.job) &&
        model.job.kind.match(/train|learn/) && (
          <Button onClick={() => resume.mutate()}>Resume training</Button>
        )}
      {canRun && <LearnAgain model={model.id} variant="default" />}
      {canRun && hasRole(project, "annotator") && (
        <Button variant="default" loading={isRunning} onClick={() => run.mutate()}>
          Run on all slides
        </Button>
      )}
      {model.card && isReviewer && (
        <Button loading={evaluate.isPending} onClick={() => evaluate.mutate({})}>
          Evaluate on the test slides
        </Button>
      )}
      {(isOwner || (model.card && isReviewer) || isDetector(model)) && (
        <Menu position="bottom-end">
          <Menu.Target>
            <Button variant="default">More</Button>
          </Menu.Target>
          <Menu.Dropdown>
            {item(model.card && isReviewer, "Find errors to learn from: in the pool", () =>
              evaluate.mutate({ split: "pool" }),
            )}
            {item(
              model.card && isReviewer,
              "Find errors to learn from: on the training slides",
              () => evaluate.mutate({ split: "train", for_learning: true }),
            )}
            {item(isOwner && isDetector(model), "Send its detections to a study", () =>
              setDialog("study"),
            )}
            {file(
              isDetector(model),
              "Export the project's mitotic counts",
              `projects/${project.id}/counts.csv`,
            )}
            {file(isOwner && canRun, "Export the model", `models/${model.id}/export/`)}
            {item(isOwner, "Delete", () => setDialog("delete"))}
          </Menu.Dropdown>
        </Menu>
      )}
      {dialog === "study" && (
        <StudyDialog
          projectId={project.id}
          model={model}
          what="the detections in each slide's latest layer, from the model's threshold on"
          onClose={() => setDialog(null)}
        />
      )}
      {dialog === "delete" && (
        <FormDialog
          title={`Delete ${model.name}?`}
          submitLabel="Delete"
          isDangerous
          submit={() => api.DELETE("/api/models/{model_id}/", own)}
          onDone={() => navigate(base)}
          onClose={() => setDialog(null)}
        >
          <Text size="sm">
            Its layers and evaluations go with it. Outlines, marks, votes and corrections are not
            touched.
          </Text>
        </FormDialog>
      )}
    </Group>
  );
}
