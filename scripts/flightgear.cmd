@echo off
rem Starts the FlightGear bridge from a double click. docs/flightgear.md has the rest.
setlocal
set "address="
set "token="
if exist "%~dp0inphase.exe" (
    set /p "address=Paste the server's address, and press Enter: "
    set /p "token=Paste your token if you were given one, and press Enter: "
) else (
    echo Unpack the archive first: right-click it and choose "Extract All".
    pause
    exit /b 1
)
"%~dp0inphase.exe" flightgear bridge --server "%address%" --token "%token%"
rem Otherwise the window would close before an error could be read.
pause
