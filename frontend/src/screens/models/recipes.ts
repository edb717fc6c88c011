import type { Api } from "../../api/client";

export type Model = Api["ModelDetail"];

export const RECIPES = [
  {
    group: "DCIS and IDC",
    items: [
      { value: "dcis", label: "dcis: recommended" },
      { value: "ws-x10", label: "ws-x10: the paper's, at ×10" },
      { value: "ws-x5", label: "ws-x5: the paper's, at ×5" },
      { value: "ws-x10-rnn", label: "ws-x10-rnn: the paper's, with a GRU" },
    ],
  },
  {
    group: "Mitoses",
    items: [
      { value: "mitosis", label: "mitosis: finds and subtypes, recommended" },
      { value: "subtype", label: "subtype: subtypes only" },
      { value: "hfcos", label: "hfcos: the paper's" },
      { value: "fcos", label: "fcos: the paper's baseline" },
    ],
  },
];

export const isTumourModel = (model: Model) => Boolean(model.card) && model.family === "tumour";
export const isMitosisModel = (model: Model) => Boolean(model.card) && model.family === "mitosis";
export const isDetector = (model: Model) => isMitosisModel(model) && model.recipe !== "subtype";
export const givesSubtypes = (model: Model) =>
  isMitosisModel(model) &&
  model.has_weights &&
  model.card!.classes.some((name) => name !== "mitosis");
