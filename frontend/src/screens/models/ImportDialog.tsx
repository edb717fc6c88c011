import { FileInput, Group, NumberInput, Text, TextInput } from "@mantine/core";
import { useEffect, useState } from "react";
import { useNavigate } from "react-router";
import { postForm } from "../../api/client";
import { isUnfinished } from "../../api/queries";
import { FormDialog } from "../../shell/FormDialog";
import { JobProgress, useJob } from "../../shell/JobProgress";
import { useProject } from "../projects/roles";
import type { Model } from "./recipes";

/** `ended` settles as the job does, unless the dialog has been closed by then. */
function useAwaitedJob() {
  const [awaited, setAwaited] = useState<{
    id: number;
    resolve(): void;
    reject(error: Error): void;
  }>();
  const job = useJob(awaited?.id ?? null);
  useEffect(() => {
    if (job?.state === "done") awaited?.resolve();
    else if (job && !isUnfinished(job)) awaited?.reject(new Error(job.message));
  }, [job, awaited]);
  const ended = (id: number) =>
    new Promise<void>((resolve, reject) => setAwaited({ id, resolve, reject }));
  return { running: job && isUnfinished(job) ? job : undefined, ended };
}

/** A model that Coverslip exported, or what someone else's model predicted. */
export function ImportDialog({ onClose }: { onClose(): void }) {
  const project = useProject();
  const navigate = useNavigate();
  const [files, setFiles] = useState<File[]>([]);
  const [form, setForm] = useState({ name: "", threshold: 0.5, classes: "" });
  const isPredictions =
    files.length > 0 && !(files.length === 1 && files[0]!.name.endsWith(".coverslip"));
  const url = `/api/projects/${project.id}`;
  const { running, ended } = useAwaitedJob();
  const submit = async () => {
    const model = await (isPredictions
      ? postForm<Model>(`${url}/predictions/`, { files, ...form })
      : postForm<Model>(`${url}/models/import/`, { file: files[0], name: form.name }));
    await ended(model.job.id);
    return model;
  };
  return (
    <FormDialog
      title="Import a model or its predictions"
      size="lg"
      submitLabel="Import"
      isBlocked={!files.length}
      submit={submit}
      onDone={(model) => navigate(`/projects/${project.id}/models/${model.id}`)}
      onClose={onClose}
    >
      <Text size="sm">
        Choose a .coverslip file, or predictions for this project's slides: a table of slide scores,
        WSInfer's tables of tile scores, or detections as GeoJSON, COCO or a table. A file without
        slide names must be named after its slide.
      </Text>
      <FileInput
        label="Files"
        placeholder="Choose files"
        multiple
        value={files}
        onChange={setFiles}
        fileInputProps={{ "aria-label": "Model or predictions" }}
      />
      <TextInput
        label="Name"
        required={isPredictions}
        placeholder={isPredictions ? "" : "as in the file"}
        onChange={(event) => setForm({ ...form, name: event.target.value })}
      />
      {isPredictions && (
        <Group grow align="flex-start">
          <NumberInput
            label="Least score that is a call"
            min={0}
            max={1}
            step={0.05}
            decimalScale={2}
            defaultValue={form.threshold}
            onChange={(value) => setForm({ ...form, threshold: Number(value) })}
          />
          <TextInput
            label="What their classes mean"
            placeholder="Tumor=IDC, Other=benign"
            onChange={(event) => setForm({ ...form, classes: event.target.value })}
          />
        </Group>
      )}
      <JobProgress job={running} />
    </FormDialog>
  );
}
