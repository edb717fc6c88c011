import { Flex, Modal, Stack, Tabs, Text } from "@mantine/core";
import {
  IconCamera,
  IconChevronLeft,
  IconChevronRight,
  IconColumns2,
  IconLayoutSidebarRight,
  IconNotes,
} from "@tabler/icons-react";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate, useSearchParams } from "react-router";
import type { Api } from "../../api/client";
import { complain, drawingQuery, projectQuery, slideQuery } from "../../api/queries";
import { READ_ONLY_TOOLS, TOOLS, type ToolName } from "../../drawing/tools";
import { useIdParam } from "../../shell/hooks";
import { IconButton } from "../../shell/IconButton";
import { type Binding, Keys } from "../../shell/Keys";
import { saveFile } from "../../shell/saveFile";
import { Loaded } from "../../shell/states";
import { SyntheticBadge } from "../../shell/SyntheticBadge";
import { TopBar } from "../../shell/TopBar";
import type { SlideView } from "../../viewer/SlideView";
import { snapshot } from "../../viewer/snapshot";
import { Gallery } from "../mitoses/Gallery";
import { MitosesPanel } from "../mitoses/MitosesPanel";
import { useMitoses } from "../mitoses/useMitoses";
import { hasRole } from "../projects/roles";
import { AnnotationFiles } from "../work/AnnotationFiles";
import { startOf, tileOf, useViewInAddress } from "./address";
import { Beside } from "./Beside";
import { drawingBindings, viewBindings } from "./bindings";
import { Conflict } from "./Conflict";
import { Display } from "./Display";
import { useLayerChoice } from "./layerChoice";
import { ModelPanel } from "./ModelPanel";
import { ShapesPanel } from "./ShapesPanel";
import { Sight } from "./Sight";
import { SlidePane } from "./SlidePane";
import { SlidePanel } from "./SlidePanel";
import { Toolbar, ToolOptions } from "./Toolbar";
import { type DrawingChoices, useEditor } from "./useEditor";
import { useHotSpots } from "./useHotSpots";
import { useStepping } from "./useStepping";

const NO_LABELS: Api["LabelSpec"][] = [];
const NARROW_SCREEN = 900;

/** What is chosen here, such as the tool and the layer, stays from one slide to the next. */
function Viewer({ slide }: { slide: Api["SlideDetail"] }) {
  const navigate = useNavigate();
  const [params, setParams] = useSearchParams();
  const setParam = (name: string, value: string | number | null) => {
    const next = new URLSearchParams(location.search);
    if (value === null) next.delete(name);
    else next.set(name, String(value));
    setParams(next, { replace: true });
  };
  const project = useQuery(projectQuery(slide.project)).data;
  const settings = useQuery(drawingQuery(slide.project)).data;
  const labels = settings?.labels ?? NO_LABELS;
  const canEdit = hasRole(project, "annotator");
  const { up, previous, next } = useStepping(slide, project?.name ?? "Slides", params);

  const [view, setView] = useState<SlideView | null>(null);
  const [besideView, setBesideView] = useState<SlideView | null>(null);
  useViewInAddress(view);

  const [picked, setPicked] = useState<DrawingChoices>({
    tool: "select",
    label: null,
    combine: "new",
    fingerDraws: false,
  });
  // The label that was picked may have been renamed since, or belong to another project.
  const label = labels.find(({ name }) => name === picked.label) ?? labels[0];
  const choices = { ...picked, label: label?.name ?? null };
  const drawing = useEditor(project && settings ? view : null, slide, labels, canEdit, choices);
  const choose = (change: Partial<DrawingChoices>) => {
    // Or the brush would go on adding to the last shape, under that shape's label.
    if (change.label && picked.tool !== "select") drawing?.editor.select([]);
    setPicked((current) => ({ ...current, ...change }));
  };
  const tools = canEdit ? (Object.keys(TOOLS) as ToolName[]) : READ_ONLY_TOOLS;

  const [layer, chooseLayer] = useLayerChoice(params, setParam);
  const hotSpots = useHotSpots(view, drawing?.editor, slide.id, layer, tileOf(params));
  const mitoses = useMitoses(view, drawing?.editor, slide, params, setParam);

  const [panel, setPanel] = useState(
    params.has("detections") ? "mitoses" : layer.model ? "model" : "shapes",
  );
  const [hasPanel, setHasPanel] = useState(innerWidth > NARROW_SCREEN);
  const [showsProtocol, setShowsProtocol] = useState(false);
  const beside = params.get("beside");
  const besideId = beside === "same" ? slide.id : Number(beside);
  const toggleBeside = () => setParam("beside", besideId ? null : "same");
  const takeSnapshot = () =>
    view && snapshot(view, slide.mpp).then((png) => saveFile(png, `${slide.name}.png`), complain);
  const step = (to?: string) => () =>
    to && navigate(beside ? `${to}${to.includes("?") ? "&" : "?"}beside=${beside}` : to);

  const bindings: Binding[] = [
    ...mitoses.bindings,
    ...(drawing ? drawingBindings(drawing, tools, (tool) => choose({ tool })) : []),
    ...labels.flatMap(({ key, name }) => {
      const run = () => {
        choose({ label: name });
        if (choices.tool === "select") drawing?.editor.relabel(name);
      };
      return key && canEdit ? { key, does: `Label: ${name}`, run } : [];
    }),
    ...(view ? viewBindings(view, slide.mpp) : []),
    { key: "n", does: "Next slide", run: step(next) },
    { key: "Shift+n", does: "Previous slide", run: step(previous) },
    { key: "PageDown", run: step(next) },
    { key: "PageUp", run: step(previous) },
    { key: "t", does: "Next hot spot", run: () => hotSpots.step(1) },
    { key: "Shift+t", does: "Previous hot spot", run: () => hotSpots.step(-1) },
    ...(canEdit ? [{ key: "a", does: "Outline the hot region", run: hotSpots.outline }] : []),
    { key: "x", does: "Side by side", run: toggleBeside },
    { key: "Shift+s", does: "Snapshot", run: takeSnapshot },
    { key: "i", does: "Drawing protocol", run: () => setShowsProtocol(true) },
  ];

  const badges = (
    <>
      <IconButton
        title="Previous slide"
        shortcut="Shift+n"
        icon={IconChevronLeft}
        disabled={!previous}
        onClick={step(previous)}
      />
      <IconButton
        title="Next slide"
        shortcut="n"
        icon={IconChevronRight}
        disabled={!next}
        onClick={step(next)}
      />
      <SyntheticBadge project={project} />
    </>
  );
  return (
    <div className="screen">
      <TopBar title={slide.name} up={up} beside={badges} saves={canEdit}>
        <Display views={[view, besideView]} mpp={slide.mpp} />
        <IconButton title="Snapshot" shortcut="Shift+s" icon={IconCamera} onClick={takeSnapshot} />
        <IconButton
          title="Side by side"
          shortcut="x"
          icon={IconColumns2}
          pressed={besideId > 0}
          onClick={toggleBeside}
        />
        <IconButton
          title="Drawing protocol"
          shortcut="i"
          icon={IconNotes}
          onClick={() => setShowsProtocol(true)}
        />
        <Keys bindings={bindings} />
        <IconButton
          title={hasPanel ? "Hide the panel" : "Show the panel"}
          icon={IconLayoutSidebarRight}
          onClick={() => setHasPanel(!hasPanel)}
        />
      </TopBar>
      <Flex component="main" flex={1} mih={0}>
        {!slide.problem && (
          <Toolbar tools={tools} drawing={drawing} choices={choices} onChange={choose} />
        )}
        <Flex direction="column" flex={1} miw={0}>
          <div className="panes">
            <SlidePane slide={slide} start={startOf(params)} layer={layer} onView={setView}>
              <ToolOptions labels={labels} choices={choices} onChange={choose} />
              {drawing && <Sight editor={drawing.editor} />}
              {drawing && <Conflict store={drawing.editor.store} />}
            </SlidePane>
            {besideId > 0 && view && (
              <Beside
                main={{ slide, view }}
                slideId={besideId}
                view={besideView}
                onView={setBesideView}
                onSlide={(id) => setParam("beside", id)}
              />
            )}
          </div>
          {mitoses.gallery && <Gallery slide={slide} gallery={mitoses.gallery} />}
        </Flex>
        {hasPanel && (
          <Tabs
            className="side"
            w={300}
            value={panel}
            onChange={(name) => setPanel(name!)}
            keepMounted={false}
          >
            <Tabs.List grow className="tight-tabs">
              <Tabs.Tab value="shapes">Shapes</Tabs.Tab>
              <Tabs.Tab value="model">Model</Tabs.Tab>
              <Tabs.Tab value="mitoses">Mitoses</Tabs.Tab>
              <Tabs.Tab value="slide">Slide</Tabs.Tab>
            </Tabs.List>
            {project && (
              <Tabs.Panel value={panel} p="sm" key={slide.id}>
                {panel === "shapes" && drawing && (
                  <ShapesPanel editor={drawing.editor} project={project} labels={labels} />
                )}
                {panel === "shapes" && slide.problem && (
                  <Stack gap="sm" align="flex-start">
                    <Text size="sm">
                      Its outlines and marks are kept, and show again once the file is back. You can
                      export them now.
                    </Text>
                    <AnnotationFiles project={project} slideId={slide.id} />
                  </Stack>
                )}
                {panel === "model" && (
                  <ModelPanel
                    slide={slide}
                    project={project}
                    choice={layer}
                    onChoice={chooseLayer}
                    hotSpots={hotSpots}
                  />
                )}
                {panel === "mitoses" && (
                  <MitosesPanel slide={slide} project={project} mitoses={mitoses} />
                )}
                {panel === "slide" && <SlidePanel slide={slide} project={project} />}
              </Tabs.Panel>
            )}
          </Tabs>
        )}
      </Flex>
      <Modal
        opened={showsProtocol}
        onClose={() => setShowsProtocol(false)}
        title="Drawing protocol"
        size="lg"
      >
        <Text style={{ whiteSpace: "pre-wrap" }}>
          {settings?.protocol ||
            "The project has no protocol. An owner can write one under Labels."}
        </Text>
      </Modal>
    </div>
  );
}

export function ViewerPage() {
  const slide = useQuery({
    ...slideQuery(useIdParam("slideId")),
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={slide} isScreen>
      {(found) => <Viewer slide={found} />}
    </Loaded>
  );
}
