import { Facts } from "../../shell/Facts";
import { count, duration } from "../../shell/words";
import type { Model } from "./recipes";

const listed = (pairs: Record<string, string | number> | undefined, digits?: number) =>
  Object.entries(pairs ?? {})
    .map(([name, value]) => `${name} ${typeof value === "number" ? value.toFixed(digits) : value}`)
    .join(", ");

export function Card({ model }: { model: Model }) {
  const { card, settings, history } = model;
  const thresholds: [string, string] = ["Thresholds", listed(card?.thresholds, 3)];
  if (!model.has_weights) {
    const unknown = "Unknown, so an evaluation cannot leave them out.";
    return (
      <Facts
        rows={[["Classes", card?.classes.join(", ")], thresholds, ["Its training cases", unknown]]}
      />
    );
  }
  const { encoder, second_encoder, subtype_encoder, mpp, seed, ...others } = settings;
  const seconds = card?.seconds ?? history.reduce((sum, epoch) => sum + epoch.seconds, 0);
  const hasSubtypes = card?.classes.some((name) => name !== "mitosis");
  const outlined = model.family === "tumour" ? ` (${card?.outlined_slides} outlined)` : "";
  return (
    <Facts
      rows={[
        ["Network", encoder],
        ["For the highest tiles", second_encoder !== "none" && second_encoder],
        [
          "For subtypes",
          subtype_encoder &&
            card &&
            (hasSubtypes ? subtype_encoder : "None: it had no subtype labels."),
        ],
        ["Scale", `${mpp} µm/px`],
        ["Seed", seed],
        ["Began with", card?.began_with],
        ["Trained for", seconds > 0 && `${duration(seconds)}${card ? ` on ${card.device}` : ""}`],
        [
          "Kept",
          card?.best_epoch
            ? `epoch ${card.best_epoch}; it stopped because ${card.stopped_because}`
            : null,
        ],
        ["Trained weights", card?.trained_weights.toLocaleString("en")],
        [
          "Images",
          card &&
            `${card.training_slides} for training${outlined}, ${card.validation_slides} for validation`,
        ],
        ["From reviews", card?.hard_examples ? count(card.hard_examples, "hard example") : null],
        ["Classes it saw", card?.learnt_classes.join(", ")],
        ["Left out: no tissue", card?.without_tissue?.join(", ")],
        thresholds,
        ["Tissue", card?.is_synthetic && "synthetic"],
        ["Colours", card?.colours],
        ["Other settings", listed(others)],
        ["Versions", listed(card?.versions)],
      ]}
    />
  );
}
