import { Box, Group, Text } from "@mantine/core";
import { useEffect, useState } from "react";
import { type HeatmapLayer, RAMP } from "../../viewer/HeatmapLayer";
import type { SlideView } from "../../viewer/SlideView";

const GRADIENT = `linear-gradient(to right, ${RAMP.map((colour) => `rgb(${colour.join(" ")})`)})`;

/** The heatmap's colours, and its value under the pointer. */
export function Legend({ view, layer }: { view: SlideView; layer: HeatmapLayer }) {
  const [value, setValue] = useState<number | null>(null);
  useEffect(() => {
    const listening = new AbortController();
    const options = { signal: listening.signal };
    const read = (event: PointerEvent) =>
      setValue(layer.valueAt(view.toImage([event.offsetX, event.offsetY])));
    view.element.addEventListener("pointermove", read, options);
    view.element.addEventListener("pointerleave", () => setValue(null), options);
    return () => listening.abort();
  }, [view, layer]);
  return (
    <Box
      className="floating legend"
      top={10}
      right={10}
      w={190}
      px={10}
      py={6}
      role="img"
      aria-label="Heatmap legend"
      style={{ pointerEvents: "none" }}
    >
      <Group justify="space-between" fz="xs">
        <b>{layer.style.lesion} probability</b>
        {value?.toFixed(3)}
      </Group>
      {layer.style.isPreview && (
        <Text size="xs" c="orange.9" fw={600}>
          Preview: still running
        </Text>
      )}
      <Box
        h={8}
        my={2}
        style={{ background: GRADIENT, clipPath: `inset(0 0 0 ${100 * layer.style.threshold}%)` }}
      />
      <Group justify="space-between">
        {["0", "0.5", "1"].map((mark) => (
          <Text key={mark} size="xs" c="dimmed">
            {mark}
          </Text>
        ))}
      </Group>
    </Box>
  );
}
