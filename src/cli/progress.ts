import { formatDuration, SECOND } from "../drivers/wait.ts";
import type { OperationEvent } from "../operations/run/events.ts";
import { type Colours, coloursFor } from "./colours.ts";
import { findingsText } from "./print/findings.ts";

interface RunningStep {
  started: number;
  waitingFor?: string;
  /** What was last printed of `waitingFor`, and when. */
  shown?: string;
  shownAt: number;
}

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
/** Off a terminal a wait is printed once it has lasted this long, and again at the longer interval as a sign of life. */
const WAIT_NOTICE = 2 * SECOND;
const WAIT_REMINDER = 30 * SECOND;

/** Shows an operation's steps on standard error: live lines on a terminal, plain ones elsewhere. */
export class Progress {
  readonly #steps = new Map<string, RunningStep>();
  readonly #colours: Colours = coloursFor(process.stderr);
  readonly #live: boolean = process.stderr.isTTY === true && process.env.TERM !== "dumb";
  readonly #verbose: boolean;
  #timer: NodeJS.Timeout | undefined;
  #drawn = 0;

  constructor(verbose: boolean) {
    this.#verbose = verbose;
  }

  show(event: OperationEvent): void {
    const { bold, dim, green, red } = this.#colours;
    switch (event.type) {
      case "step-started":
        this.#steps.set(event.step, { started: Date.now(), shownAt: Date.now() });
        this.#timer ??= setInterval(() => this.#tick(), this.#live ? 100 : 500).unref();
        if (!this.#live) this.line(`> ${event.step}`);
        break;
      case "step-waiting": {
        const running = this.#steps.get(event.step);
        if (running) running.waitingFor = event.waitingFor;
        break;
      }
      case "step-progress":
        this.line(dim(`    ${event.message}`));
        break;
      case "step-finished":
      case "step-failed": {
        this.#steps.delete(event.step);
        const mark = event.type === "step-finished" ? green("✓") : red("✗");
        this.line(`${mark} ${event.step} ${dim(`(${formatDuration(event.milliseconds)})`)}`);
        break;
      }
      case "stage-started":
        this.line(bold(`Stage ${event.stage}`));
        break;
      case "command":
        if (this.#verbose) this.line(dim(`$ ${event.argv.join(" ")}`));
        break;
      case "finding":
        this.line(findingsText([event.finding], process.stderr));
        break;
      case "notice":
        this.line(event.message);
        break;
      case "stage-finished":
        break;
    }
  }

  line(text: string): void {
    process.stderr.write(`${this.#erase()}${text}\n`);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#steps.clear();
    process.stderr.write(this.#erase());
  }

  #tick(): void {
    if (this.#live) this.#draw();
    else for (const [name, running] of this.#steps) this.#remind(name, running);
  }

  #remind(name: string, running: RunningStep): void {
    const isNew = running.waitingFor !== running.shown;
    if (Date.now() - running.shownAt < (isNew ? WAIT_NOTICE : WAIT_REMINDER)) return;
    running.shown = running.waitingFor;
    running.shownAt = Date.now();
    this.line(`    ${describe(name, running)}`);
  }

  #draw(): void {
    if (this.#steps.size === 0) return;
    const frame = this.#colours.cyan(SPINNER[Math.floor(Date.now() / 100) % SPINNER.length]);
    // A line that wraps could not be erased by counting lines.
    const width = Math.max((process.stderr.columns || 80) - 3, 10);
    const lines = [...this.#steps]
      .slice(0, 8)
      .map(([name, running]) => `${frame} ${describe(name, running).replace(/\s+/g, " ").slice(0, width)}\n`);
    process.stderr.write(this.#erase() + lines.join(""));
    this.#drawn = lines.length;
  }

  #erase(): string {
    const drawn = this.#drawn;
    this.#drawn = 0;
    return drawn > 0 ? `\u001b[${drawn}A\u001b[0J` : "";
  }
}

function describe(name: string, { started, waitingFor }: RunningStep): string {
  return `${name} (${formatDuration(Date.now() - started)})${waitingFor ? `, waiting: ${waitingFor}` : ""}`;
}
