import { Group, NativeSelect, Select, Switch } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { type Api, api, data } from "../../api/client";
import { slideQuery } from "../../api/queries";
import { useSignal } from "../../shell/hooks";
import { Loaded } from "../../shell/states";
import { keepInStep } from "../../viewer/keepInStep";
import type { SlideView } from "../../viewer/SlideView";
import { NO_LAYER, useLayers } from "./layers";
import { SlidePane } from "./SlidePane";

interface Props {
  main: { slide: Api["SlideDetail"]; view: SlideView };
  slideId: number;
  view: SlideView | null;
  onView(view: SlideView | null): void;
  onSlide(id: number): void;
}

function SlidePicker({ slide, onSlide }: { slide: Api["SlideDetail"]; onSlide(id: number): void }) {
  const [typed, setTyped] = useState(slide.name);
  const [search] = useDebouncedValue(typed === slide.name ? "" : typed, 200);
  const params = { path: { project_id: slide.project }, query: { search } };
  const found = useQuery({
    queryKey: ["slide-search", params],
    queryFn: () => data(api.GET("/api/projects/{project_id}/slides/", { params })),
  }).data?.results;
  const slides = [slide, ...(found ?? []).filter(({ id }) => id !== slide.id)];
  return (
    <Select
      aria-label="Slide beside"
      size="xs"
      searchable
      withScrollArea={false}
      styles={{ options: { maxHeight: 240, overflowY: "auto" } }}
      filter={({ options }) => options}
      data={slides.map(({ id, name }) => ({ value: String(id), label: name }))}
      value={String(slide.id)}
      onSearchChange={setTyped}
      onFocus={(event) => event.target.select()}
      onChange={(id) => id && onSlide(Number(id))}
    />
  );
}

function Second({ main, slide, view, onView, onSlide }: Props & { slide: Api["SlideDetail"] }) {
  const [isInStep, setInStep] = useState(true);
  const [chosen, setChosen] = useState("");
  const layer = useMemo(() => {
    const [model, lesion = NO_LAYER.lesion] = chosen.split(/ (.*)/);
    return { ...NO_LAYER, model: Number(model) || null, lesion };
  }, [chosen]);
  const layers = (useLayers(slide.id).data ?? []).flatMap(({ model, model_name, lesions }) =>
    lesions.map((lesion) => ({ value: `${model} ${lesion}`, label: `${model_name}: ${lesion}` })),
  );
  useSignal(view?.loading);
  useSignal(main.view.loading);
  const areOpen = view?.isOpen && main.view.isOpen;
  useEffect(() => {
    if (view && areOpen && isInStep)
      return keepInStep([main.view, view], [main.slide.mpp, slide.mpp]);
  }, [view, areOpen, isInStep, main.view, main.slide.mpp, slide.mpp]);

  // Another slide begins with its centre beside this one's.
  const camera = main.view.camera(true);
  const ratio = slide.mpp && main.slide.mpp ? main.slide.mpp / slide.mpp : 1;
  const x = slide.width / 2 + (camera.x - main.slide.width / 2) * ratio;
  const y = slide.height / 2 + (camera.y - main.slide.height / 2) * ratio;
  return (
    <SlidePane
      slide={slide}
      start={{ ...camera, x, y, zoom: camera.zoom / ratio }}
      layer={layer}
      onView={onView}
    >
      <Group className="floating pane-options" p={5} pr="sm" gap="xs">
        <SlidePicker key={slide.id} slide={slide} onSlide={onSlide} />
        {layers.length > 0 && (
          <NativeSelect
            aria-label="Layer beside"
            size="xs"
            data={[{ value: "", label: "No layer" }, ...layers]}
            value={chosen}
            onChange={(event) => setChosen(event.target.value)}
          />
        )}
        <Switch
          size="xs"
          label="In step"
          checked={isInStep}
          onChange={() => setInStep(!isInStep)}
        />
      </Group>
    </SlidePane>
  );
}

/** A second pane: another slide, or the same one under another layer. */
export function Beside(props: Props) {
  const slide = useQuery(slideQuery(props.slideId));
  useSignal(props.main.view.loading);
  if (!props.main.view.isOpen) return <div className="pane" />;
  if (slide.data) return <Second {...props} slide={slide.data} />;
  return (
    <div className="pane">
      <Loaded query={slide}>{() => null}</Loaded>
    </div>
  );
}
