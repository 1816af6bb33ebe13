from ragtrial.cli import options


def command(
    run: options.RunFolder,
    labels: options.Labels = None,
    labels_are: options.LabelsAre = None,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    as_json: options.Json = False,
) -> None:
    """Rebuild a run's summary and report from its stored rows, with no model call."""
    from ragtrial.cli import scorecard
    from ragtrial.cli.summaries import summary_outputs
    from ragtrial.evaluate.finalize import rebuild
    from ragtrial.io.locks import hold_folder
    from ragtrial.io.outputs import check_outputs

    check_outputs(*summary_outputs(markdown, junit), inputs=[labels])
    with hold_folder(run):
        rebuilt = rebuild(run, labels, labels_are)
    scorecard.show(rebuilt, as_json, usage=False)
    scorecard.conclude(rebuilt, junit, markdown)
