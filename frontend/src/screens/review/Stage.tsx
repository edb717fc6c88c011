import { Box, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import type { Api } from "../../api/client";
import { drawingQuery, slideQuery } from "../../api/queries";
import { Empty, Loaded } from "../../shell/states";
import type { Box as Area, SlideView } from "../../viewer/SlideView";
import type { Evaluation } from "../evaluation/outcomes";
import { around } from "../viewer/address";
import { useTileFrame } from "../viewer/layerChoice";
import { NO_LAYER } from "../viewer/layers";
import { SlidePane } from "../viewer/SlidePane";
import { useEditor } from "../viewer/useEditor";
import { pictureUrl } from "./pictures";

const LOOKING = { tool: "select", label: null, combine: "new", fingerDraws: false } as const;

interface Props {
  evaluation: Evaluation;
  item: Api["Item"];
  isPlain: boolean;
  /** The place in the whole slide at which to look around, once someone wants to. */
  exploring: Area | null;
  onExplore(): void;
}

function WholeSlide({
  evaluation,
  item,
  isPlain,
  exploring,
  slide,
}: Props & { slide: Api["SlideDetail"] }) {
  const [view, setView] = useState<SlideView | null>(null);
  const labels = useQuery(drawingQuery(slide.project)).data?.labels;
  useEditor(isPlain ? null : view, slide, labels, false, LOOKING);
  useTileFrame(view, isPlain ? null : exploring);
  const model = isPlain || item.is_figure ? null : evaluation.model;
  const layer = useMemo(
    () => ({ ...NO_LAYER, model, lesion: item.lesion, threshold: 0 }),
    [model, item.lesion],
  );
  return <SlidePane slide={slide} start={around(exploring!)} layer={layer} onView={setView} />;
}

function Explorer(props: Props) {
  return (
    <Loaded query={useQuery(slideQuery(props.item.slide))}>
      {(slide) => <WholeSlide {...props} slide={slide} />}
    </Loaded>
  );
}

/** A ready-made picture of the item, which gives way to the whole slide at a click or a scroll. */
export function Stage(props: Props) {
  const { evaluation, item, isPlain, exploring, onExplore } = props;
  const url = pictureUrl(evaluation.id, item, isPlain);
  const [failed, setFailed] = useState("");
  let shown = (
    <>
      {/* oxlint-disable-next-line jsx-a11y/click-events-have-key-events, jsx-a11y/no-noninteractive-element-interactions -- the key is O */}
      <img
        key={url}
        className="review-picture"
        src={url}
        alt={`${item.name}, around what the model saw`}
        aria-keyshortcuts="O"
        decoding="sync"
        onClick={onExplore}
        onWheel={onExplore}
        onError={() => setFailed(url)}
      />
      <Text className="floating" left={10} bottom={10} mr={10} px={10} py={4} size="xs">
        {item.is_figure
          ? "Black: this item. Green: marked mitoses. Blue: other marks."
          : "Black: the hottest tile. Orange: over the threshold. Green: outlines."}{" "}
        H hides them; a click or O explores.
      </Text>
    </>
  );
  if (exploring) shown = <Explorer key={exploring.join()} {...props} />;
  else if (failed === url) {
    shown = (
      <Box p="xl" flex={1}>
        <Empty title="The picture cannot be shown">
          The slide may have been deleted, or its file moved.
        </Empty>
      </Box>
    );
  }
  return <div className="review-stage">{shown}</div>;
}
