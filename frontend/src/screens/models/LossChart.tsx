import "uplot/dist/uPlot.min.css";
import { useElementSize } from "@mantine/hooks";
import { useEffect, useRef } from "react";
import UPlot from "uplot";
import type { Api } from "../../api/client";

export function LossChart({ history }: { history: Api["EpochLosses"][] }) {
  const { ref: frame, width } = useElementSize<HTMLDivElement>();
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!width) return;
    const line = {
      width: 2,
      points: { show: true, size: 6 },
    };
    const options: UPlot.Options = {
      width,
      height: 260,
      scales: {
        x: { time: false, range: [0.5, Math.max(5, history.length) + 0.5] },
        y: { range: (_, __, top) => [0, top * 1.1] },
      },
      axes: [{ label: "Epoch", incrs: [1, 2, 5, 10, 20, 50, 100, 500] }, { label: "Loss" }],
      cursor: { show: false },
      legend: { live: false },
      series: [
        {},
        { label: "Training", stroke: "#0072b2", ...line },
        { label: "Validation", stroke: "#d55e00", dash: [6, 4], ...line },
      ],
    };
    const columns = (["number", "training_loss", "validation_loss"] as const).map((name) =>
      history.map((epoch) => epoch[name]),
    );
    const chart = new UPlot(options, columns as UPlot.AlignedData, ref.current!);
    return () => chart.destroy();
  }, [history, width]);
  return (
    <div ref={frame} style={{ overflow: "hidden" }}>
      <div ref={ref} role="img" aria-label="Loss by epoch" />
    </div>
  );
}
