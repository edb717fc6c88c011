import { Box } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Api } from "../../api/client";
import { thumbnailUrl } from "../../api/queries";
import { Empty } from "../../shell/states";
import type { Box as Area, Camera, SlideView } from "../../viewer/SlideView";
import { slidePyramid } from "../../viewer/tileSource";
import { type LayerChoice, useHeatmap } from "./layers";
import { Legend } from "./Legend";
import { Pane } from "./Pane";

interface Props {
  slide: Api["SlideDetail"];
  start?: Camera | Area;
  layer: LayerChoice;
  onView(view: SlideView | null): void;
  children?: ReactNode;
}

function Picture({ slide, start, layer, onView, children }: Props) {
  const [view, setView] = useState<SlideView | null>(null);
  const heatmap = useHeatmap(view, slide, layer);
  const share = (opened: SlideView | null) => {
    setView(opened);
    onView(opened);
  };
  return (
    <Pane
      pyramid={slidePyramid(slide)}
      home={slide.bounds as Area}
      start={start}
      mpp={slide.mpp}
      overview={thumbnailUrl(slide)}
      onView={share}
    >
      {view && heatmap && <Legend view={view} layer={heatmap} />}
      {children}
    </Pane>
  );
}

/** A project's slide with its heatmap, or why it cannot be shown. */
export function SlidePane(props: Props) {
  const { slide, children } = props;
  if (!slide.problem) return <Picture key={slide.id} {...props} />;
  return (
    <Box className="pane" p="xl">
      <Empty title="The slide's file cannot be found">
        {slide.problem} Its annotations are safe.
      </Empty>
      {children}
    </Box>
  );
}
