import { v4 as uuid } from "uuid";
import { api, data } from "../api/client";
import type { Entry, Outbox } from "../outbox/outbox";
import { Signal } from "../signal";
import { type Feature, type Shape, detailsOf, toShape, withDetails } from "./shape";

const POLL_MS = 2000;

/** What one gesture leaves of each shape that it touches; null deletes. */
export type Gesture = Map<string, Feature | null>;

interface Write {
  id: string;
  changes: { id: string; base: string | null; feature: Feature | null }[];
}

interface State {
  version: string;
  shape: Shape | null;
}

/** A slide's shapes as this tab shows them: the server's, under the writes that are on their way. */
export class ShapeStore {
  readonly changed = new Signal();
  /** All shapes came anew: after an import, say, or a change to the project's labels. */
  readonly reloaded = new Signal();
  shapes: Shape[] = [];
  /** Null until the server's shapes are here. */
  sequence: number | null = null;
  error: Error | null = null;
  private server = new Map<string, State>();
  private local = new Map<string, State>();
  /** Accepted, but perhaps after the last answer from the server was made. */
  private delivered: Write[] = [];
  private ownVersions = new Set<string>();
  private shownWrites = "";
  private undoable: Gesture[] = [];
  private redoable: Gesture[] = [];
  private url: string;
  private syncing: Promise<void> = Promise.resolve();
  private timer = 0;
  private isRunning = false;

  constructor(
    readonly slide: { id: number; name: string },
    private outbox: Outbox,
  ) {
    this.url = `/api/slides/${slide.id}/annotations/writes/`;
  }

  /** Follows the server until the returned function is called. */
  start(): () => void {
    this.isRunning = true;
    const stops = [
      this.outbox.changed.subscribe(() => this.rebuild(false)),
      this.outbox.whenDelivered((entry) => {
        if (entry.url === this.url) this.delivered.push(entry.body as Write);
      }),
    ];
    this.rebuild(true);
    void this.sync();
    return () => {
      this.isRunning = false;
      clearTimeout(this.timer);
      stops.forEach((stop) => stop());
    };
  }

  get(id: string): Shape | null {
    return this.stateOf(id)?.shape ?? null;
  }

  get isSettled(): boolean {
    return !this.outbox.to(this.url).length;
  }

  /** Whether the server has writes from this tab that `sequence` does not count yet. */
  get isAhead(): boolean {
    return this.delivered.length > 0;
  }

  get canUndo(): boolean {
    return this.undoable.length > 0;
  }

  get canRedo(): boolean {
    return this.redoable.length > 0;
  }

  /** `begunOn` is the shape as it was when a gesture that took a while began. */
  commit(gesture: Gesture, begunOn?: Shape): void {
    if (!gesture.size) return;
    const baseOf = (id: string) =>
      id === begunOn?.id
        ? { version: detailsOf(begunOn).version, shape: begunOn }
        : this.stateOf(id);
    this.undoable.push(this.write(gesture, baseOf));
    this.redoable = [];
    this.changed.emit();
  }

  /** False if a colleague has changed one of the shapes since, whose work it would take back. */
  undo(): boolean {
    return this.replay(this.undoable, this.redoable);
  }

  redo(): boolean {
    return this.replay(this.redoable, this.undoable);
  }

  /** This tab's writes that the server turned down because the shape had changed meanwhile. */
  get conflicts(): Entry<Write>[] {
    return this.outbox.to<Write>(this.url).filter((entry) => entry.refusal?.status === 409);
  }

  /** The other side's version of each shape in conflict. */
  theirs(): Shape[] {
    return [...this.contested().keys()].flatMap((id) => this.server.get(id)?.shape ?? []);
  }

  async resolve(keep: "mine" | "theirs" | "both"): Promise<void> {
    await this.sync();
    const [entries, mine] = [this.conflicts, this.contested()];
    const gesture: Gesture = new Map();
    for (const [id, feature] of keep === "theirs" ? [] : mine) {
      if (keep === "mine" && (feature || this.server.has(id))) gesture.set(id, feature);
      else if (feature) gesture.set(this.server.has(id) ? uuid() : id, feature);
    }
    // The new write is queued before the old ones go, so that a crash between the two loses nothing.
    if (gesture.size) this.write(gesture, (id) => this.server.get(id));
    this.outbox.discard(entries);
    // Even a version that was given up can be had back.
    this.undoable = keep === "theirs" ? [mine] : [];
    for (const id of mine.keys()) this.ownVersions.add(this.stateOf(id)?.version ?? "");
    this.redoable = [];
    this.changed.emit();
  }

  /** Resolves once the store shows the server as it was at the call, or has failed to. */
  sync(): Promise<void> {
    this.syncing = this.syncing.then(async () => {
      clearTimeout(this.timer);
      if (this.isRunning) await this.fetchChanges();
      if (this.isRunning) this.scheduleSync();
    });
    return this.syncing;
  }

  /** The server's sequence, if all that is new in it is this tab's own work; else the last seen. */
  async seenSequence(): Promise<number> {
    const [before, shown] = [this.sequence ?? 0, this.shapes];
    await this.sync();
    const versions = new Map(shown.map((shape) => [shape.id, detailsOf(shape).version]));
    const isSame = (shape: Shape) => versions.get(shape.id) === detailsOf(shape).version;
    const isAsShown = shown.length === this.shapes.length && this.shapes.every(isSame);
    return isAsShown ? (this.sequence ?? 0) : before;
  }

  private scheduleSync(): void {
    const next = () => (document.hidden ? this.scheduleSync() : void this.sync());
    this.timer = window.setTimeout(next, POLL_MS);
  }

  private async fetchChanges(): Promise<void> {
    const confirmed = this.delivered.length;
    const params = { path: { slide_id: this.slide.id }, query: { since: this.sequence } };
    try {
      const news = await data(api.GET("/api/slides/{slide_id}/annotations/", { params }));
      if (news.is_whole) this.server.clear();
      if (news.is_whole && this.sequence !== null) this.reloaded.emit();
      for (const feature of news.features as Feature[]) {
        this.server.set(feature.id, {
          version: detailsOf(feature).version,
          shape: toShape(feature),
        });
      }
      for (const [id, version] of Object.entries(news.deleted)) {
        this.server.set(id, { version, shape: null });
      }
      const isNews = news.sequence !== this.sequence || this.error !== null;
      this.delivered.splice(0, confirmed);
      [this.sequence, this.error] = [news.sequence, null];
      this.rebuild(isNews);
    } catch (error) {
      const isNews = this.error === null;
      this.error = error as Error;
      if (isNews) this.changed.emit();
    }
  }

  private stateOf(id: string): State | undefined {
    return this.local.get(id) ?? this.server.get(id);
  }

  private contested(): Gesture {
    const ids = this.conflicts.flatMap((entry) => entry.body.changes.map((change) => change.id));
    return new Map(ids.map((id) => [id, this.get(id)]));
  }

  /** Queues a gesture, and returns the one that takes it back. */
  private write(gesture: Gesture, baseOf = (id: string) => this.stateOf(id)): Gesture {
    const inverse: Gesture = new Map([...gesture.keys()].map((id) => [id, this.get(id)]));
    const version = uuid();
    const changes = [...gesture].map(([id, next]) => {
      const saved = next && withDetails(next, { version, verified: false });
      const feature = saved && {
        type: saved.type,
        id,
        geometry: saved.geometry,
        properties: saved.properties,
      };
      return { id, base: baseOf(id)?.version ?? null, feature };
    });
    this.ownVersions.add(version);
    this.outbox.add(this.url, { id: version, changes }, `An edit on ${this.slide.name}`);
    return inverse;
  }

  private replay(from: Gesture[], to: Gesture[]): boolean {
    const gesture = from.pop();
    if (!gesture) return true;
    const states = [...gesture.keys()].map((id) => this.stateOf(id));
    const isOwn = states.every((state) => !state || this.ownVersions.has(state.version));
    const possible = [...gesture].filter(([id, feature]) => feature || this.stateOf(id));
    if (isOwn && possible.length) to.push(this.write(new Map(possible)));
    this.changed.emit();
    return isOwn;
  }

  private rebuild(serverChanged: boolean): void {
    const queued = this.outbox.to<Write>(this.url);
    const writes = [...this.delivered, ...queued.map((entry) => entry.body)];
    const signature = `${writes.map((write) => write.id)} ${this.conflicts.length}`;
    if (!serverChanged && signature === this.shownWrites) return;
    this.shownWrites = signature;
    this.local.clear();
    for (const { id: version, changes } of writes) {
      for (const { id, feature } of changes) {
        this.local.set(id, { version, shape: feature && toShape({ ...feature }) });
      }
    }
    this.shapes = [];
    for (const [id, { shape }] of this.server) {
      const shown = this.local.has(id) ? this.local.get(id)!.shape : shape;
      if (shown) this.shapes.push(shown);
    }
    for (const [id, { shape }] of this.local) {
      if (shape && !this.server.has(id)) this.shapes.push(shape);
    }
    this.changed.emit();
  }
}
