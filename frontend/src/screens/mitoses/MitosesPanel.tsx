import {
  Anchor,
  Button,
  ColorSwatch,
  Divider,
  Group,
  NativeSelect,
  Stack,
  Text,
} from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import type { Api } from "../../api/client";
import { modelsQuery } from "../../api/queries";
import { Loaded } from "../../shell/states";
import { count, when } from "../../shell/words";
import { KIND_COLOURS } from "../../viewer/DetectionOverlay";
import { isMitosisModel } from "../models/recipes";
import { type Project, hasRole } from "../projects/roles";
import { LabelledSlider } from "../viewer/Display";
import { SeenCase } from "../viewer/ModelPanel";
import { CountPanel } from "./CountPanel";
import { RunDetector } from "./RunDetector";
import { StudyDialog } from "./StudyDialog";
import type { DetectionLayer, Mitoses } from "./useMitoses";

const SCOPES = {
  tissue: "all tissue",
  region: "a region",
  tumour: "the tumour",
  marks: "the marks",
};

interface Props {
  slide: Api["SlideDetail"];
  project: Project;
  mitoses: Mitoses;
}

function LayerControls({ project, mitoses, layer }: Props & { layer: DetectionLayer }) {
  const { threshold, counts, total } = mitoses;
  const [isSending, setSending] = useState(false);
  const isOfMarks = layer.scope === "marks";
  return (
    <>
      {layer.trained_on_case && <SeenCase />}
      {!isOfMarks && (
        <LabelledSlider
          title={`Score from ${threshold.toFixed(2)}${threshold === layer.threshold ? " (the model's own)" : ""}`}
          value={threshold}
          range={[0, 1, 0.01]}
          onChange={mitoses.setThreshold}
        />
      )}
      <Stack gap={2} role="status" aria-label="Detections">
        <Text size="sm" fw={600}>
          {isOfMarks
            ? count(total, "mark")
            : layer.examined_mm2 || total
              ? `${count(total, "detection")} in ${layer.examined_mm2.toFixed(2)} mm²`
              : "There is no tissue there."}
        </Text>
        {counts.map(([kind, number]) => (
          <Group key={kind} gap={6} fz="xs">
            <ColorSwatch color={KIND_COLOURS[kind]!} size={11} radius={2} />
            {kind === "mitosis" ? "no subtype" : kind}
            <Text inherit ml="auto">
              {number.toLocaleString("en")}
            </Text>
          </Group>
        ))}
      </Stack>
      <Group gap={4} grow>
        <Button size="xs" variant="default" disabled={!total} onClick={mitoses.openGallery}>
          Gallery (Y)
        </Button>
        {hasRole(project, "owner") && (
          <Button
            size="xs"
            variant="default"
            px={4}
            disabled={!total}
            onClick={() => setSending(true)}
          >
            Send to a study
          </Button>
        )}
      </Group>
      {!isOfMarks && <CountPanel project={project} mitoses={mitoses} />}
      {isSending && (
        <StudyDialog
          projectId={project.id}
          model={{ id: layer.model, name: layer.model_name }}
          which={{ layer: layer.id, threshold }}
          what={`this slide's ${count(total, "detection")}`}
          onClose={() => setSending(false)}
        />
      )}
    </>
  );
}

export function MitosesPanel(props: Props) {
  const { slide, project, mitoses } = props;
  const { layers = [], layer, editor } = mitoses;
  return (
    <Loaded query={useQuery(modelsQuery(project.id))}>
      {(models) => (
        <Stack gap="xs">
          {!slide.mpp && (
            <Text size="sm">Models need the slide's scale. An owner can set it under Slide.</Text>
          )}
          {!models.some(isMitosisModel) && (
            <Text size="sm">
              The project has no mitosis model yet.{" "}
              <Anchor component={Link} to={`/projects/${project.id}/models`} inherit>
                Train one
              </Anchor>
              , and its detections and the mitotic count appear here.
            </Text>
          )}
          {layers.length > 0 && (
            <NativeSelect
              size="xs"
              aria-label="Layer of detections"
              data={[
                { value: "", label: "Show no detections" },
                ...layers.map((each) => ({
                  value: String(each.id),
                  label: `${each.model_name}, ${SCOPES[each.scope]}, ${when(each.created_at)}`,
                })),
              ]}
              value={layer?.id ?? ""}
              onChange={(event) => mitoses.show(Number(event.target.value) || null)}
            />
          )}
          {layer && <LayerControls {...props} layer={layer} />}
          {mitoses.layers?.length === 0 && models.some(isMitosisModel) && (
            <Text size="sm">This slide has no detections yet.</Text>
          )}
          {!layer && mitoses.hasPlacedCount && <CountPanel project={project} mitoses={mitoses} />}
          {layers.length > 0 && <Divider />}
          {editor && hasRole(project, "annotator") && (
            <RunDetector
              slide={slide}
              models={models}
              editor={editor}
              onDone={mitoses.showLatestOf}
            />
          )}
          <Text size="xs" c="dimmed">
            For research. A detection is no mitosis until someone confirms it.
          </Text>
        </Stack>
      )}
    </Loaded>
  );
}
