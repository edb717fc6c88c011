import { Button, NativeSelect, Stack } from "@mantine/core";
import { useEffect, useEffectEvent, useState } from "react";
import { type Api, api, data, ofModel } from "../../api/client";
import { isUnfinished, useAction } from "../../api/queries";
import { union } from "../../drawing/clipping";
import type { Editor } from "../../drawing/Editor";
import { areaOf, closed, fromArea, isArea } from "../../drawing/geometry";
import { useSignal } from "../../shell/hooks";
import { JobProgress, problemsOf, useJob } from "../../shell/JobProgress";
import { Messages } from "../../shell/Messages";
import { isMitosisModel, isTumourModel } from "../models/recipes";

interface Props {
  slide: Api["SlideDetail"];
  models: Api["ModelDetail"][];
  editor: Editor;
  onDone(model: number): void;
}

export function RunDetector({ slide, models, editor, onDone }: Props) {
  useSignal(editor.changed);
  const runnable = models.filter((each) => isMitosisModel(each) && each.has_weights);
  const [choice, setChoice] = useState({ model: 0, where: "" });
  const model = runnable.find(({ id }) => id === choice.model) ?? runnable[0];
  const selected = editor.selected.filter((shape) => isArea(shape.geometry));
  const places = [
    ...(selected.length ? [{ value: "selected", label: "In the selected outlines" }] : []),
    { value: "tissue", label: "In all tissue" },
    { value: "view", label: "In the view" },
    ...models.filter(isTumourModel).map(({ id, name }) => ({
      value: String(id),
      label: `In the tumour that ${name} finds`,
    })),
  ];
  const isForMarks = model?.recipe === "subtype";
  const where = places.find(({ value }) => value === choice.where)?.value ?? places[0]!.value;
  const run = useAction(() => {
    const areas = {
      selected: () => union(...(selected.map((shape) => areaOf(shape.geometry)) as [never])),
      view: () => [[closed(editor.view.corners())]],
    };
    const area = isForMarks ? undefined : areas[where as keyof typeof areas]?.();
    const body = {
      slides: [slide.id],
      region: area && fromArea(area),
      tumour_model: (!isForMarks && Number(where)) || null,
    };
    return data(api.POST("/api/models/{model_id}/detect/", { ...ofModel(model!.id), body }));
  });
  const job = useJob(run.data?.id ?? null);
  const done = job?.state === "done" && !problemsOf(job).length ? job.id : null;
  const finish = useEffectEvent(() => onDone(model!.id));
  useEffect(() => {
    if (done) finish();
  }, [done]);
  if (!model) return null;
  return (
    <Stack gap={6}>
      <NativeSelect
        size="xs"
        aria-label="Mitosis model"
        data={runnable.map(({ id, name }) => ({ value: String(id), label: name }))}
        value={model.id}
        onChange={(event) => setChoice({ ...choice, model: Number(event.target.value) })}
      />
      {!isForMarks && (
        <NativeSelect
          size="xs"
          aria-label="Where"
          data={places}
          value={where}
          onChange={(event) => setChoice({ ...choice, where: event.target.value })}
        />
      )}
      <Button
        size="xs"
        variant="light"
        disabled={!slide.mpp}
        loading={run.isPending || (job && isUnfinished(job))}
        onClick={() => run.mutate()}
      >
        {isForMarks ? "Give the marks subtypes" : "Find mitoses"}
      </Button>
      <JobProgress job={job} />
      <Messages color="red" lines={problemsOf(job)} />
    </Stack>
  );
}
