//! `sotto bench report`, and the folder that `sotto bench latency --out` writes.

mod bars;
mod canvas;
mod curves;
mod page;
mod sheets;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use sotto_client::{Exit, output};
use sotto_types::file::{self, Access};

use self::canvas::Plot;
use crate::latency::{
    Results,
    results::{Experiment, RESULTS_FILE},
    settings::FILE_FORMAT,
    table,
};

const PAGE_FILE: &str = "report.html";

/// Draw the report of saved latency results again, or merge several into one
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  sotto bench report monday
  sotto bench report monday tuesday --out both")]
pub struct Args {
    /// Folders that `bench latency --out` wrote, or their results.json
    #[arg(value_name = "RESULTS", required = true)]
    results: Vec<PathBuf>,
    /// Where to write [default: the folder that is given, if it is the only one]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the report that is there
    #[arg(long, requires = "out")]
    overwrite: bool,
}

/// A folder in which a report may be written.
pub(crate) struct Folder(PathBuf);

pub fn run(Args { results: paths, out, overwrite }: &Args, json: bool) -> anyhow::Result<()> {
    let checked = || {
        let mut results = Results::read(&paths[0])?;
        for path in &paths[1..] {
            results.merge(Results::read(path)?);
        }
        let own_folder = |path: &'_ Path| match path.file_name() {
            _ if path.is_dir() => Some(path.to_owned()),
            Some(name) if name == RESULTS_FILE => path.parent().map(|folder| folder.join(".")),
            _ => None,
        };
        let own = own_folder(&paths[0]).filter(|_| paths.len() == 1);
        let is_own = |out: &Path| own.as_ref().is_some_and(|own| same_file(own, out));
        let folder = match out {
            Some(out) => Folder::claim(out.clone(), *overwrite || is_own(out))?,
            None => Folder(own.context("say with --out where the report goes")?),
        };
        anyhow::Ok((results, folder))
    };
    let (mut results, folder) = checked().map_err(|error| Exit::Usage.because(error))?;
    results.summarise();
    publish(results, Some(&folder), json)
}

/// Prints the results, and writes their report. Neither is skipped if the other fails.
pub(crate) fn publish(results: Results, folder: Option<&Folder>, json: bool) -> anyhow::Result<()> {
    let written = folder.map(|folder| folder.write_report(&results)).transpose();
    let text = format!("\n{}", table::overview(&results));
    output::result(json, &results.in_brief(), text)?;
    written?.inspect(|page| output::note(format!("\nThe report is {}", page.display())));
    Ok(())
}

impl Folder {
    pub fn claim(path: PathBuf, overwrite: bool) -> anyhow::Result<Self> {
        ensure!(
            overwrite || [RESULTS_FILE, PAGE_FILE].iter().all(|name| !path.join(name).exists()),
            "{} holds a report already; choose another folder, or add --overwrite",
            path.display()
        );
        // Found out now, and not after an hour of runs.
        let writable = fs::create_dir_all(&path).and_then(|()| tempfile::tempfile_in(&path));
        writable.with_context(|| format!("cannot write in {}", path.display()))?;
        Ok(Self(path))
    }

    pub fn save(&self, results: &Results) -> anyhow::Result<()> {
        self.write(RESULTS_FILE, &serde_json::to_string(results)?)
    }

    /// Gives the page's path.
    fn write_report(&self, results: &Results) -> anyhow::Result<PathBuf> {
        self.save(results)?;
        for (name, sheet) in sheets::all(results)? {
            self.write(name, &sheet)?;
        }
        for (number, experiment) in (1..).zip(&results.experiments) {
            let folder = Self::claim(self.0.join(format!("experiment-{number}")), true)?;
            folder.write("settings.toml", &settings_file(experiment)?)?;
            for input in &experiment.inputs {
                folder.write(input.kind.setting().1, &input.text)?;
            }
        }
        let mut plots = Vec::new();
        for (stem, draw) in curves::PLOTS.into_iter().chain(bars::PLOTS) {
            let drawn = draw(results).with_context(|| format!("cannot draw {stem}"))?;
            self.write_plots(stem, &drawn)?;
            plots.extend(drawn);
        }
        self.write(PAGE_FILE, &page::page(results, &plots)?)?;
        Ok(self.0.join(PAGE_FILE))
    }

    /// An earlier report's further plots of this kind are removed, so that none is stale.
    fn write_plots(&self, stem: &str, plots: &[Plot]) -> anyhow::Result<()> {
        for number in 1.. {
            let name =
                if number == 1 { format!("{stem}.svg") } else { format!("{stem}-{number}.svg") };
            match plots.get(number - 1) {
                Some(plot) => self.write(&name, &plot.svg)?,
                None if fs::remove_file(self.0.join(name)).is_ok() => {}
                None => break,
            }
        }
        Ok(())
    }

    fn write(&self, name: &str, text: &str) -> anyhow::Result<()> {
        let path = self.0.join(name);
        file::replace(&path, text.as_bytes(), Access::Public)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// The file that runs the experiment again.
fn settings_file(experiment: &Experiment) -> anyhow::Result<String> {
    Ok(format!("format = {FILE_FORMAT}\n{}", toml::to_string(&experiment.settings)?))
}

fn same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
