import { NumberInput, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, data, ofModel } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";
import { Readers } from "../studies/StudyEditor";

interface Props {
  projectId: number;
  model: { id: number; name: string };
  /** Without them: each slide's latest layer, from the model's threshold on. */
  which?: { layer: number; threshold: number };
  what: string;
  onClose(): void;
}

export function StudyDialog({ projectId, model, which, what, onClose }: Props) {
  const navigate = useNavigate();
  const [form, setForm] = useState({
    name: `Detections of ${model.name}`,
    readers: [] as number[],
    sample_size: null as number | null,
  });
  const body = { ...form, ...which };
  return (
    <FormDialog
      title="Send to a blinded study"
      size="lg"
      submitLabel="Start the study"
      isBlocked={form.readers.length < 2}
      submit={() => data(api.POST("/api/models/{model_id}/study/", { ...ofModel(model.id), body }))}
      onDone={(study) => navigate(`/projects/${projectId}/studies/${study.id}`)}
      onClose={onClose}
    >
      <Text size="sm">
        The items are {what}. Readers choose among the five usual classes, and see neither the
        model's score nor its subtype.
      </Text>
      <TextInput
        label="Name"
        required
        value={form.name}
        onChange={(event) => setForm({ ...form, name: event.target.value })}
      />
      <NumberInput
        label="Sample size"
        placeholder="all"
        min={1}
        allowDecimal={false}
        onChange={(value) => setForm({ ...form, sample_size: Number(value) || null })}
      />
      <Readers
        projectId={projectId}
        readers={form.readers}
        onChange={(readers) => setForm({ ...form, readers })}
      />
    </FormDialog>
  );
}
