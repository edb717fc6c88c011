import {
  Button,
  Checkbox,
  FileInput,
  Group,
  Menu,
  Modal,
  NativeSelect,
  Stack,
  Text,
} from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data, inProject, postForm } from "../../api/client";
import { isUnfinished, useAction } from "../../api/queries";
import { JobProgress, useJob } from "../../shell/JobProgress";
import { Messages } from "../../shell/Messages";
import { Problem } from "../../shell/states";
import { count, when } from "../../shell/words";
import { type Project, hasRole } from "../projects/roles";

const EXPORTS = {
  geojson: "QuPath GeoJSON",
  asap: "ASAP XML",
  coco: "COCO",
  csv: "Measurements (CSV)",
  mask: "Label masks",
};
const FORMATS = [
  { value: "", label: "Tell by the content" },
  { value: "points-xy", label: "Points without a header: x, y" },
  { value: "points-yx", label: "Points without a header: y, x (TUPAC16)" },
  { value: "coco", label: "COCO: boxes as x, y, width, height" },
  { value: "midog", label: "MIDOG's COCO: boxes as two corners" },
];

interface ImportReport {
  added: number;
  already_there: number;
  slides: number;
  new_labels: string[];
  skipped: string[];
}

interface Props {
  project: Project;
  /** Without one, the whole project. */
  slideId?: number;
}

function Report({ report }: { report: ImportReport }) {
  const lines = [
    report.added
      ? `Added ${count(report.added, "shape")} to ${count(report.slides, "slide")}.`
      : "Nothing was added.",
    report.already_there ? `Already there: ${count(report.already_there, "shape")}.` : "",
    report.new_labels.length ? `New labels: ${report.new_labels.join(", ")}.` : "",
    ...report.skipped,
  ];
  return (
    <Messages color={report.skipped.length ? "orange" : "teal"} lines={lines.filter(Boolean)} />
  );
}

function PastImports({ project, onUndone }: Props & { onUndone(): void }) {
  const imports = useQuery({
    queryKey: ["imports", project.id],
    queryFn: () => data(api.GET("/api/projects/{project_id}/imports/", inProject(project.id))),
  });
  const undo = useAction(
    (batch_id: number) =>
      api.DELETE("/api/imports/{batch_id}/", { params: { path: { batch_id } } }),
    { onSuccess: onUndone },
  );
  if (!imports.data?.length) return null;
  return (
    <Stack gap={4}>
      <Text size="sm" fw={600}>
        Earlier imports. Undoing one keeps the shapes that have been edited since.
      </Text>
      {imports.data.map((past) => (
        <Group key={past.id} justify="space-between" wrap="nowrap">
          <Text size="sm" truncate>
            {past.file_name} · {count(past.count, "shape")} · {past.user}, {when(past.created_at)}
          </Text>
          <Button
            size="compact-xs"
            variant="default"
            flex="none"
            loading={undo.isPending && undo.variables === past.id}
            onClick={() => undo.mutate(past.id)}
          >
            Undo
          </Button>
        </Group>
      ))}
    </Stack>
  );
}

function ImportDialog({ project, slideId, onClose }: Props & { onClose(): void }) {
  const [file, setFile] = useState<File | null>(null);
  const [options, setOptions] = useState({ format: "", verified: false, complete: false });
  const start = useAction(
    () =>
      postForm<Api["JobStatus"]>(`/api/projects/${project.id}/imports/`, {
        file,
        slide: slideId,
        ...options,
      }),
    { showsOwnError: true },
  );
  const job = useJob(start.data?.id ?? null);
  const set = (change: Partial<typeof options>) => setOptions({ ...options, ...change });
  return (
    <Modal opened onClose={onClose} title="Import annotations" size="lg">
      <Stack gap="sm">
        <FileInput
          label="File"
          placeholder="Choose a file"
          description={`QuPath, ASAP, ImageScope, HALO, NDPA, HistomicsUI, COCO, SlideRunner or a points table.${slideId ? "" : " It must name its slides, or be called like its slide."}`}
          fileInputProps={{ "aria-label": "Annotation file" }}
          value={file}
          onChange={setFile}
        />
        <NativeSelect
          label="Format"
          data={FORMATS}
          onChange={(event) => set({ format: event.target.value })}
        />
        {hasRole(project, "reviewer") && (
          <Checkbox
            label="The shapes are already verified"
            onChange={(event) => set({ verified: event.target.checked })}
          />
        )}
        <Checkbox
          label="The images are completely labelled for the file's classes"
          onChange={(event) => set({ complete: event.target.checked })}
        />
        <Button
          disabled={!file}
          loading={start.isPending || (job && isUnfinished(job))}
          onClick={() => start.mutate()}
        >
          Import
        </Button>
        <Problem error={start.error} />
        <JobProgress job={job} />
        {job?.state === "done" && <Report report={job.result as ImportReport} />}
        <PastImports project={project} onUndone={start.reset} />
      </Stack>
    </Modal>
  );
}

export function AnnotationFiles({ project, slideId }: Props) {
  const [isImporting, setImporting] = useState(false);
  const owner = slideId ? `slides/${slideId}` : `projects/${project.id}`;
  const look = { variant: "default", size: slideId ? "compact-sm" : "sm" };
  return (
    <Group gap="xs">
      {hasRole(project, "annotator") && (
        <Button {...look} onClick={() => setImporting(true)}>
          Import
        </Button>
      )}
      <Menu>
        <Menu.Target>
          <Button {...look}>Export</Button>
        </Menu.Target>
        <Menu.Dropdown>
          {Object.entries(EXPORTS).map(([format, title]) => (
            <Menu.Item
              key={format}
              component="a"
              download
              href={`/api/${owner}/annotations/export/?format=${format}`}
            >
              {title}
            </Menu.Item>
          ))}
        </Menu.Dropdown>
      </Menu>
      {isImporting && (
        <ImportDialog project={project} slideId={slideId} onClose={() => setImporting(false)} />
      )}
    </Group>
  );
}
