import { type Bounds, type Geometry, boundsOf, pathsOf } from "./geometry";

export interface Feature {
  type: "Feature";
  id: string;
  geometry: Geometry;
  properties: {
    name?: string;
    classification?: { name: string };
    coverslip: {
      version: string;
      author: string;
      origin?: string;
      verified?: boolean;
      fields?: Record<string, string>;
      votes?: { rater: string; label: string }[];
      complete_area?: boolean;
      proposed_by?: string;
    };
  };
}

/** A shape never changes: an edit makes a new one with the same id. */
export interface Shape extends Feature {
  bounds: Bounds;
}

export function toShape(feature: Feature): Shape {
  return Object.assign(feature, { bounds: boundsOf(pathsOf(feature.geometry)) });
}

export const labelOf = (shape: Feature) => shape.properties.classification?.name ?? null;
export const detailsOf = (shape: Feature) => shape.properties.coverslip;
export const isCompleteArea = (shape: Feature) => Boolean(detailsOf(shape).complete_area);

export function withLabel(shape: Feature, label: string | null): Feature {
  const classification = label ? { name: label } : undefined;
  return { ...shape, properties: { ...shape.properties, classification } };
}

export function withDetails(
  shape: Feature,
  details: Partial<ReturnType<typeof detailsOf>>,
): Feature {
  const coverslip = { ...detailsOf(shape), ...details };
  return { ...shape, properties: { ...shape.properties, coverslip } };
}
