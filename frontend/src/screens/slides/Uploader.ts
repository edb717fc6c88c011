import { Upload, type UploadOptions } from "tus-js-client";
import { api, data, identityHeaders, inProject, signIn } from "../../api/client";
import { Signal } from "../../signal";

const PARALLEL = 3;
const CHUNK_BYTES = 32 * 2 ** 20;
/** About twelve hours of tries; the count starts again whenever bytes get through. */
const RETRY_DELAYS = [0, 500, 1000, 2000, ...Array<number>(8000).fill(5000)];

export interface Picked {
  file: File;
  /** Inside the folder that it came in. */
  path: string;
}

/** One project's uploads. They go on while the user looks at other screens. */
export class Uploader {
  readonly changed = new Signal();
  progress: {
    files: number;
    done: number;
    bytes: number;
    sent: number;
    isStalled: boolean;
  } | null = null;
  problems: string[] = [];
  jobId: number | null = null;
  /** Labels tables. One that comes with slides waits until they are there to be matched. */
  tables: { file: File; waits: boolean }[] = [];
  private stopping = new AbortController();
  private storagePrefix: string;

  constructor(
    private projectId: number,
    userId: number,
  ) {
    this.storagePrefix = `coverslip/${userId}/${projectId}/`;
    addEventListener("beforeunload", (event) => {
      if (this.progress || this.tables.some((table) => table.waits)) event.preventDefault();
    });
  }

  setTables(tables: Uploader["tables"]): void {
    this.tables = tables;
    this.changed.emit();
  }

  /** The files that were begun in this browser and never became slides. */
  interrupted(): string[] {
    if (this.progress) return [];
    const names = this.remembered().map((key) => JSON.parse(localStorage[key]).metadata.filename);
    return [...new Set<string>(names)];
  }

  forgetInterrupted(): void {
    for (const key of this.remembered()) {
      void Upload.terminate(JSON.parse(localStorage[key]).uploadUrl, {
        headers: identityHeaders(),
        retryDelays: [],
      }).catch(() => {});
      localStorage.removeItem(key);
    }
    this.changed.emit();
  }

  stop(): void {
    this.stopping.abort();
  }

  async add(picked: Picked[], mpp: number | null): Promise<void> {
    const bytes = picked.reduce((sum, { file }) => sum + file.size, 0);
    const progress = { files: picked.length, done: 0, bytes, sent: 0, isStalled: false };
    [this.progress, this.problems, this.jobId] = [progress, [], null];
    this.stopping = new AbortController();
    this.changed.emit();

    const waiting = [...picked];
    const urls: string[] = [];
    const work = async () => {
      for (
        let next = waiting.shift();
        next && !this.stopping.signal.aborted;
        next = waiting.shift()
      ) {
        const { path } = next;
        await this.upload(next).then(
          (url) => url && urls.push(url),
          (error) => this.problems.push(`${path}: ${reasonOf(error)}`),
        );
        progress.done += 1;
      }
    };
    await Promise.all(Array.from({ length: PARALLEL }, work));
    if (urls.length && !this.stopping.signal.aborted) {
      await this.ingest(urls, mpp).catch((error: Error) => this.problems.push(error.message));
    }
    this.progress = null;
    this.changed.emit();
  }

  private remembered(): string[] {
    return Object.keys(localStorage).filter((key) => key.startsWith(`tus::${this.storagePrefix}`));
  }

  private async ingest(urls: string[], mpp: number | null): Promise<void> {
    const uploads = urls.map((url) => url.split("/").at(-2)!);
    const request = { ...inProject(this.projectId), body: { uploads, mpp } };
    this.jobId = (await data(api.POST("/api/projects/{project_id}/slides/ingest/", request))).id;
    // Not before: after a reload, files that had arrived whole must not be sent again.
    const taken = new Set(urls);
    for (const key of this.remembered()) {
      if (taken.has(JSON.parse(localStorage[key]).uploadUrl)) localStorage.removeItem(key);
    }
  }

  /** Resolves with the upload's address, or with null if it was stopped. */
  private upload({ file, path }: Picked): Promise<string | null> {
    const progress = this.progress!;
    let counted = 0;
    const report = (sent: number, isStalled: boolean) => {
      progress.sent += sent - counted;
      [counted, progress.isStalled] = [sent, isStalled];
      this.changed.emit();
    };
    const options: UploadOptions = {
      endpoint: `/api/projects/${this.projectId}/uploads/`,
      metadata: { filename: path },
      chunkSize: CHUNK_BYTES,
      retryDelays: RETRY_DELAYS,
      fingerprint: async () => `${this.storagePrefix}${path}/${file.size}/${file.lastModified}`,
      onBeforeRequest: (request) =>
        Object.entries(identityHeaders()).forEach((header) => request.setHeader(...header)),
      onProgress: (sent) => report(sent, false),
      onShouldRetry(error) {
        const status = error.originalResponse?.getStatus() ?? 0;
        if (status === 401) signIn.dispatchEvent(new Event("lapsed"));
        report(counted, true);
        return [0, 401, 409, 423, 502, 503, 504].includes(status);
      },
    };
    return new Promise((resolve, reject) => {
      const upload: Upload = new Upload(file, {
        ...options,
        onSuccess: () => resolve(upload.url),
        onError: reject,
      });
      this.stopping.signal.addEventListener("abort", () =>
        upload.abort().then(() => resolve(null)),
      );
      upload.findPreviousUploads().then(([earlier]) => {
        if (earlier) upload.resumeFromPreviousUpload(earlier);
        upload.start();
      }, reject);
    });
  }
}

function reasonOf(error: Error & { originalResponse?: { getBody(): string } | null }): string {
  try {
    return JSON.parse(error.originalResponse!.getBody()).detail;
  } catch {
    return "the upload failed. Add the file again to go on where it stopped.";
  }
}

const uploaders = new Map<number, Uploader>();

export function uploaderOf(projectId: number, userId: number): Uploader {
  if (!uploaders.has(projectId)) uploaders.set(projectId, new Uploader(projectId, userId));
  return uploaders.get(projectId)!;
}
