import { ActionIcon, Button, Group, Input, Popover, Slider, Stack, Tooltip } from "@mantine/core";
import { IconAdjustments } from "@tabler/icons-react";
import { useEffect, useState } from "react";
import { useSignal } from "../../shell/hooks";
import type { SlideView } from "../../viewer/SlideView";
import { zoomFor } from "../../viewer/units";
import { MAGNIFICATIONS } from "./bindings";

const FILTER_ID = "tone";
const PLAIN = { brightness: 1, gamma: 1 };

export function LabelledSlider(props: {
  title: string;
  value: number;
  range: [number, number, number];
  onChange(value: number): void;
}) {
  const [min, max, step] = props.range;
  return (
    <Input.Wrapper label={props.title} labelElement="div" size="xs">
      <Slider
        thumbLabel={props.title}
        size="sm"
        label={null}
        {...{ min, max, step }}
        value={props.value}
        onChange={props.onChange}
      />
    </Input.Wrapper>
  );
}

function Rotation({ view }: { view: SlideView }) {
  useSignal(view.moved);
  const degrees = Math.round(view.camera(true).rotation);
  return (
    <LabelledSlider
      title={`Rotation ${degrees}°`}
      value={degrees}
      range={[0, 359, 1]}
      onChange={(rotation) => view.moveTo({ rotation })}
    />
  );
}

/** Magnification, rotation, brightness and gamma. They change the screen only. */
export function Display({ views, mpp }: { views: (SlideView | null)[]; mpp: number | null }) {
  const [tone, setTone] = useState(PLAIN);
  const [isOpen, setOpen] = useState(false);
  const { brightness, gamma } = tone;
  const isAdjusted = brightness !== 1 || gamma !== 1;
  const [view, other] = views;
  useEffect(() => {
    for (const each of [view, other])
      each?.canvas.style.setProperty("filter", isAdjusted ? `url(#${FILTER_ID})` : "");
  }, [view, other, isAdjusted]);
  const curve = { type: "gamma", amplitude: brightness, exponent: 1 / gamma };
  const reset = () => {
    setTone(PLAIN);
    view?.moveTo({ rotation: 0 });
  };
  return (
    <>
      <svg width={0} height={0} aria-hidden style={{ position: "absolute" }}>
        <filter id={FILTER_ID} colorInterpolationFilters="sRGB">
          <feComponentTransfer>
            <feFuncR {...curve} />
            <feFuncG {...curve} />
            <feFuncB {...curve} />
          </feComponentTransfer>
        </filter>
      </svg>
      <Popover shadow="md" width={360} opened={isOpen} onChange={setOpen} trapFocus returnFocus>
        <Popover.Target>
          <Tooltip label="Magnification, rotation, brightness" disabled={isOpen}>
            <ActionIcon
              size={34}
              variant={isAdjusted ? "filled" : "subtle"}
              color={isAdjusted ? undefined : "dark"}
              aria-label="Display"
              onClick={() => setOpen(!isOpen)}
            >
              <IconAdjustments size={20} stroke={1.7} />
            </ActionIcon>
          </Tooltip>
        </Popover.Target>
        <Popover.Dropdown aria-label="Display">
          {view && (
            <Stack gap="sm">
              <Group gap={3} justify="space-between" wrap="nowrap">
                <Button size="compact-xs" variant="default" onClick={() => view.frame(view.home)}>
                  Fit
                </Button>
                {MAGNIFICATIONS.map((power) => (
                  <Button
                    key={power}
                    size="compact-xs"
                    variant="default"
                    onClick={() => view.moveTo({ zoom: zoomFor(power, mpp) })}
                  >
                    {mpp ? `×${power}` : `${Math.round(100 * zoomFor(power, null))}%`}
                  </Button>
                ))}
              </Group>
              <Rotation view={view} />
              <LabelledSlider
                title={`Brightness ${brightness.toFixed(2)}`}
                value={brightness}
                range={[0.5, 3, 0.05]}
                onChange={(value) => setTone({ gamma, brightness: value })}
              />
              <LabelledSlider
                title={`Gamma ${gamma.toFixed(2)}`}
                value={gamma}
                range={[0.3, 3, 0.05]}
                onChange={(value) => setTone({ brightness, gamma: value })}
              />
              <Button size="xs" variant="default" onClick={reset}>
                Reset
              </Button>
            </Stack>
          )}
        </Popover.Dropdown>
      </Popover>
    </>
  );
}
