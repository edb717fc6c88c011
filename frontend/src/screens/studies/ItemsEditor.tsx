import { FileInput, MultiSelect, NativeSelect, NumberInput, SimpleGrid } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data, postForm } from "../../api/client";
import { complain, modelsQuery } from "../../api/queries";
import { count } from "../../shell/words";
import { isDetector } from "../models/recipes";
import { useProject } from "../projects/roles";
import type { Design, DesignPart } from "./design";

const SOURCES = [
  { value: "points", label: "Marks on the slides" },
  { value: "detections", label: "A model's detections" },
  { value: "crops", label: "A folder of crops" },
  { value: "slides", label: "Whole slides" },
];

function Detections({ design, set }: DesignPart) {
  const project = useProject();
  const detectors = useQuery(modelsQuery(project.id)).data?.filter(isDetector) ?? [];
  const [form, setForm] = useState({ model: 0, table: null as File | null, least_score: 0 });
  const read = (next: typeof form) => {
    setForm(next);
    set({ detections: [] });
    const { model, table, least_score } = next;
    const params = { path: { model_id: model }, query: { threshold: least_score || undefined } };
    const url = `/api/projects/${project.id}/studies/detections/`;
    const found = model
      ? data(api.GET("/api/models/{model_id}/detections/", { params }))
      : table && postForm<Api["Detection"][]>(url, { table, least_score });
    found?.then((detections) => set({ detections }), complain);
  };
  return (
    <>
      <NativeSelect
        label={`From (${count(design.detections.length, "detection")})`}
        data={[
          { value: "0", label: "A table with file, x, y" },
          ...detectors.map(({ id, name }) => ({ value: String(id), label: `Layers of ${name}` })),
        ]}
        onChange={(event) => read({ ...form, model: Number(event.target.value) })}
      />
      {!form.model && (
        <FileInput
          label="Table"
          placeholder="Choose a table"
          value={form.table}
          onChange={(table) => read({ ...form, table })}
        />
      )}
      <NumberInput
        label="Least score"
        placeholder={form.model ? "the model's threshold" : "all"}
        min={0}
        hideControls
        onBlur={(event) => read({ ...form, least_score: Number(event.target.value) })}
      />
    </>
  );
}

export function ItemsEditor({
  design,
  set,
  options,
}: DesignPart & { options: Api["StudyOptions"] }) {
  const { source } = design;
  const marks = {
    ...Object.fromEntries(design.labels.map((name) => [name, 0])),
    ...options.marks_by_label,
  };
  const whole = { allowDecimal: false, allowNegative: false };
  return (
    <SimpleGrid cols={{ base: 1, sm: 3 }} verticalSpacing="xs">
      <NativeSelect
        label="Items are"
        data={SOURCES}
        value={source}
        onChange={(e) => set({ source: e.target.value as Design["source"] })}
      />
      {source === "points" && (
        <MultiSelect
          label="With the label"
          data={Object.entries(marks).map(([value, number]) => ({
            value,
            label: `${value} (${number})`,
          }))}
          value={design.labels}
          onChange={(labels) => set({ labels })}
        />
      )}
      {source === "detections" && <Detections design={design} set={set} />}
      {(source === "crops" || source === "slides") && (
        <NativeSelect
          label="From the folder"
          data={[{ value: "", label: "All of the project's slides" }, ...options.folders]}
          value={design.folder}
          onChange={(e) => set({ folder: e.target.value })}
        />
      )}
      {source !== "slides" && (
        <NumberInput
          label="Width of the crop in µm"
          min={5}
          max={2000}
          value={design.field_microns}
          onChange={(value) => set({ field_microns: Number(value) })}
        />
      )}
      <NumberInput
        label="Sample size"
        placeholder="all items"
        min={1}
        {...whole}
        value={design.sample_size ?? ""}
        onChange={(value) => set({ sample_size: Number(value) || null })}
      />
      <NativeSelect
        label="Sample in proportion to"
        disabled={!design.sample_size}
        data={["case", "label", "diagnosis", "site"]}
        value={design.stratify_by}
        onChange={(e) => set({ stratify_by: e.target.value as Design["stratify_by"] })}
      />
      <NumberInput
        label="Seed of sample and orders"
        {...whole}
        value={design.seed}
        onChange={(value) => set({ seed: Number(value) })}
      />
    </SimpleGrid>
  );
}
