import { NativeSelect, Radio, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, data, ofModel } from "../../api/client";
import { modelsQuery } from "../../api/queries";
import { FormDialog } from "../../shell/FormDialog";
import { count } from "../../shell/words";
import { useProject } from "../projects/roles";

/** Runs or evaluates a model on the ticked slides. */
export function RunDialog({ slides, onClose }: { slides: number[]; onClose(): void }) {
  const project = useProject();
  const navigate = useNavigate();
  const models = useQuery(modelsQuery(project.id)).data?.filter(({ card }) => card) ?? [];
  const [form, setForm] = useState({ model: 0, action: "run" });
  const model = form.model || models[0]?.id;
  const submit = async () => {
    const request = { ...ofModel(model!), body: { slides } };
    if (form.action === "run") {
      const job = await data(api.POST("/api/models/{model_id}/predict/", request));
      return `${model}?job=${job.id}`;
    }
    return `evaluations/${(await data(api.POST("/api/models/{model_id}/evaluate/", request))).id}`;
  };
  return (
    <FormDialog
      title={`A model on ${count(slides.length, "slide")}`}
      submitLabel="Start"
      isBlocked={!model}
      submit={submit}
      onDone={(page) => navigate(`/projects/${project.id}/models/${page}`)}
      onClose={onClose}
    >
      {model ? (
        <NativeSelect
          label="Model"
          data={models.map(({ id, name }) => ({ value: String(id), label: name }))}
          onChange={(event) => setForm({ ...form, model: Number(event.target.value) })}
        />
      ) : (
        <Text size="sm">The project has no trained model yet.</Text>
      )}
      <Radio.Group value={form.action} onChange={(action) => setForm({ ...form, action })}>
        <Stack gap="xs">
          <Radio value="run" label="Run it, to see its layers on the slides" />
          <Radio value="evaluate" label="Evaluate it against the slides' labels" />
        </Stack>
      </Radio.Group>
    </FormDialog>
  );
}
