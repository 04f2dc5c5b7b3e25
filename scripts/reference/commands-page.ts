import type { Command } from "commander";
import { createProgram } from "../../src/cli/program.ts";

const INTRODUCTION = `<!-- Generated from src/cli/ by \`npm run generate\`. -->

# Commands

Results go to standard output, progress and hints to standard error. The exit code is 0 for success and 1 for failure;
it is 2 only under \`plan --detailed-exitcode\`. \`slipway COMMAND --help\` has examples.

These options go before or after any command:`;

export function commandsPage(): string {
  const program = createProgram();
  return `${[INTRODUCTION, table(program), ...subcommands(program).flatMap((one) => sections(one, "slipway"))].join("\n\n")}\n`;
}

function subcommands(command: Command): Command[] {
  return command
    .createHelp()
    .visibleCommands(command)
    .filter((one) => one.name() !== "help");
}

function sections(command: Command, above: string): string[] {
  const name = `${above} ${command.name()}`;
  const description = command.description();
  const usage = command.usage().replace("[options]", "").trim();
  return [
    `${above.includes(" ") ? "###" : "##"} \`${`${name} ${usage}`.trim()}\``,
    `${description.charAt(0).toUpperCase()}${description.slice(1)}.`,
    table(command),
    ...subcommands(command).flatMap((one) => sections(one, name)),
  ].filter(Boolean);
}

function table(command: Command): string {
  const help = command.createHelp();
  const rows = [
    ...help.visibleArguments(command).map((one) => [one.name(), help.argumentDescription(one)]),
    ...command.options.filter(({ hidden }) => !hidden).map((one) => [one.flags, help.optionDescription(one)]),
  ].map(([term, meaning]) => `| \`${term}\` | ${meaning.replaceAll("|", "\\|")} |`);
  return rows.length === 0 ? "" : ["| Argument or option | Meaning |", "| --- | --- |", ...rows].join("\n");
}
